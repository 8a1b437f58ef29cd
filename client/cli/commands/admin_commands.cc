// The commands that are the same for every kind of memory.

#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <iostream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/command_line.h"
#include "client/cli/files/input_file.h"
#include "client/cli/files/output_file.h"
#include "client/cli/output/progress_line.h"
#include "common/status_macros.h"
#include "sdm/admin.h"

namespace sdm::cli {
namespace {

namespace fs = std::filesystem;
using client::Connection;

absl::Status MakeFolder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return absl::ErrnoToStatus(error.value(), "cannot create " + folder);
}

struct Health {
  bool live = false;

  void Declare(CLI::App& command) {
    command.add_flag("--live", live, "Ask only whether it runs, and not whether it can serve");
  }

  absl::Status Run(Session session) {
    const absl::Time deadline = absl::Now() + session.retry_for.value_or(absl::ZeroDuration());
    session.retry_for = absl::ZeroDuration();  // A busy server is a healthy one.
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    for (absl::Status health; !(health = connection.CheckHealth(live ? "liveness" : "")).ok();) {
      if (absl::Now() >= deadline) return health;
      absl::SleepFor(absl::Milliseconds(100));
    }
    if (live) return session.Show(Report().Add("status", "live"));
    Report report;
    report.Add("status", "serving");
    // Health needs no token, and the details do.
    if (const auto server = client::GetServer(connection); server.ok()) report.AddFields(*server);
    return session.Show(report);
  }
};

struct List {
  void Declare(CLI::App& /*command*/) {}

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const auto memories, client::ListMemories(connection));
    Report::List rows;
    for (v1::Memory memory : memories) {
      if (!session.json) {
        if (!memory.problem().empty()) Note(memory.problem());
        memory.clear_id();
        memory.clear_problem();
        memory.clear_snapshot_time();
        if (memory.has_load()) memory.set_load(std::round(100 * memory.load()) / 100);
      }
      rows.emplace_back(Report().AddFields(memory));
    }
    if (session.json) return session.Show(Report().Add("memories", rows));
    if (rows.empty()) Note("there are no memories yet");
    return Print(TableText(rows));
  }
};

struct Stats {
  std::string name;

  void Declare(CLI::App& command) { AddMemoryName(command, name); }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::Memory memory, client::GetMemory(connection, name));
    if (memory.state() == v1::Memory::STATE_SET_ASIDE) return absl::DataLossError(memory.problem());
    const auto kind = session.kinds.find(memory.kind());
    if (kind == session.kinds.end()) return session.Show(Report().AddFields(memory));
    SDM_ASSIGN_OR_RETURN(const Report report, kind->second.stats(connection, name));
    return session.Show(report);
  }
};

struct Export {
  std::string name;
  std::string folder;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("DIR", folder, "Where the .npy files go")->required()->type_name("");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::Memory memory, client::GetMemory(connection, name));
    const auto kind = session.kinds.find(memory.kind());
    if (kind == session.kinds.end() || !kind->second.export_files) {
      return absl::FailedPreconditionError(
          absl::StrCat("a ", memory.kind(), " memory has no export; `sdm backup` copies it"));
    }
    SDM_RETURN_IF_ERROR(MakeFolder(folder));
    SDM_ASSIGN_OR_RETURN(const Report report, kind->second.export_files(connection, name, folder));
    return session.Show(report);
  }
};

struct Delete {
  std::string name;
  bool yes = false;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_flag("-y,--yes", yes, "Do not ask first at a terminal");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::Memory memory, client::GetMemory(connection, name));
    if (!yes && isatty(STDIN_FILENO) != 0) {
      std::cerr << "Delete the " << Printable(memory.kind()) << " memory '" << name << "' ("
                << memory.changes() << " changes) for good? [y/N] ";
      std::string answer;
      std::getline(std::cin, answer);
      answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
      if (answer != "y" && answer != "yes") return absl::CancelledError("nothing was deleted");
    }
    SDM_RETURN_IF_ERROR(client::DeleteMemory(connection, memory));
    return session.Show(Report().Add("deleted", name));
  }
};

struct Backup {
  std::string name;
  std::string path;
  std::string folder;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    CLI::Option* one = command.get_option("NAME")->required(false);
    command.add_option("FILE", path, "It appears only once it is whole")->type_name("");
    command.add_option("--all", folder, "Save every memory, each as DIR/NAME.sdm")
        ->type_name("DIR")
        ->excludes(one);
  }

  static absl::StatusOr<Report> Save(const Connection& connection, const v1::Memory& memory,
                                     const std::string& to) {
    // A backup is as private as the data directory.
    SDM_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(to, OutputFile::Readers::kOwnerOnly));
    uint64_t size = 0;
    ProgressLine progress("MB saved");
    SDM_RETURN_IF_ERROR(client::BackupMemory(connection, memory, [&](absl::string_view bytes) {
      progress.Update((size += bytes.size()) / 1'000'000, 0);
      return file->Write(bytes);
    }));
    SDM_RETURN_IF_ERROR(file->Commit());
    return Report().Add("name", memory.name()).Add("file", to).Add("size_bytes", size);
  }

  absl::Status SaveAll(const Session& session) const {
    if (folder == "-") return MisuseError("--all writes a file for each memory; name a folder");
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_RETURN_IF_ERROR(MakeFolder(folder));
    const auto file_of = [&](const std::string& memory) {
      return fs::path(folder) / (memory + ".sdm");
    };
    std::map<std::string, Report> saved;                // By name.
    std::map<std::string, std::string> names_by_lower;  // Some file systems ignore case.
    absl::Status status =
        client::ForEachMemory(connection, [&](const v1::Memory& memory) -> absl::Status {
          const fs::path file = file_of(memory.name());
          if (absl::StrContains(memory.name(), '/'))
            return absl::InternalError("it is no memory's name");
          const std::string& twin =
              names_by_lower.emplace(absl::AsciiStrToLower(memory.name()), memory.name())
                  .first->second;
          if (std::error_code error;
              twin != memory.name() && fs::equivalent(file, file_of(twin), error)) {
            return absl::AlreadyExistsError("this file system cannot tell its name from " + twin);
          }
          SDM_ASSIGN_OR_RETURN(Report report, Save(connection, memory, file));
          saved[memory.name()] = std::move(report);
          return absl::OkStatus();
        });
    if (!status.ok() && saved.empty()) return status;
    Report::List rows;
    for (const auto& [unused, report] : saved) rows.emplace_back(report);
    if (rows.empty()) Note("there are no memories yet");
    SDM_RETURN_IF_ERROR(
        Print(session.json ? Report().Add("backups", rows).Json() : TableText(rows)));
    return status;
  }

  absl::Status Run(const Session& session) {
    if (!folder.empty()) return SaveAll(session);
    if (path.empty()) return MisuseError("give a NAME and a FILE, or --all DIR");
    if (path == "-" && isatty(STDOUT_FILENO) != 0) {
      return MisuseError("a backup is not text; name a file, or redirect standard output");
    }
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::Memory memory, client::GetMemory(connection, name));
    SDM_ASSIGN_OR_RETURN(const Report report, Save(connection, memory, path));
    return path == "-" || path == "/dev/stdout" ? absl::OkStatus() : session.Show(report);
  }
};

struct Restore {
  std::string name;
  std::string path;
  bool replace = false;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("FILE", path, "A backup")->required()->type_name("");
    command.add_flag("--replace", replace,
                     "Take the place of any memory of that name, in one step");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const auto file, InputFile::Open(path));
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    ProgressLine progress("MB sent");
    uint64_t position = 0;
    const auto read = [&](uint64_t offset) -> absl::StatusOr<absl::string_view> {
      if (offset < position) {
        if (file->is_stream()) {
          return absl::AbortedError("the restore broke off, and a pipe cannot be read again");
        }
        SDM_RETURN_IF_ERROR(file->Rewind(/*last=*/false));
        position = 0;
      }
      file->Skip(offset - std::exchange(position, offset));
      progress.Update(offset / 1'000'000, 0);
      return file->Peek();
    };
    SDM_ASSIGN_OR_RETURN(const v1::Memory memory,
                         client::RestoreMemory(connection, name, read, replace));
    progress.Clear();
    return session.Show(Report().AddFields(memory));
  }
};

struct Clone {
  std::string name;
  std::string new_name;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    AddMemoryName(command, new_name, "NEW_NAME", "The copy");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::Memory copy, client::CloneMemory(connection, name, new_name));
    return session.Show(Report().AddFields(copy));
  }
};

struct Rename {
  std::string name;
  std::string new_name;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    AddMemoryName(command, new_name, "NEW_NAME", "A name that is free");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::Memory memory, client::RenameMemory(connection, name, new_name));
    return session.Show(Report().AddFields(memory));
  }
};

}  // namespace

void AddAdminCommands(CommandLine& commands) {
  commands.Add<Health>(
      {"health", "Check that the server is serving", {"sdm health", "sdm health --live"}});
  commands.Add<List>(
      {"list", "List the memories and their health", {"sdm list", "sdm list --json"}});
  AddTopCommand(commands);
  commands.Add<Stats>({"stats", "Show a memory's settings and health", {"sdm stats faces"}});
  commands.Add<Export>(
      {"export", "Save a memory's locations as NumPy arrays", {"sdm export faces faces-arrays/"}});
  commands.Add<Backup>({"backup",
                        "Save a copy of a memory, or of all, while they serve",
                        {"sdm backup faces faces.sdm", "sdm backup faces - | zstd > faces.sdm.zst",
                         "sdm backup --all backups/"}});
  commands.Add<Restore>({"restore",
                         "Create a memory from a backup, or replace one",
                         {"sdm restore faces faces.sdm", "sdm restore faces faces.sdm --replace"}});
  commands.Add<Clone>({"clone", "Copy a memory on the server", {"sdm clone faces faces-trial"}});
  commands.Add<Rename>(
      {"rename", "Give a memory another name", {"sdm rename faces-trial faces-2"}});
  commands.Add<Delete>({"delete", "Delete a memory for good", {"sdm delete faces-trial --yes"}});
}

}  // namespace sdm::cli
