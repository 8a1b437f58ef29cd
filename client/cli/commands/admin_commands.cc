// The commands that are the same for every kind of memory.

#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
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

using client::Connection;

struct Health {
  void Declare(CLI::App& /*command*/) {}

  absl::Status Run(Session session) {
    const absl::Time deadline = absl::Now() + session.retry_for.value_or(absl::ZeroDuration());
    session.retry_for = absl::ZeroDuration();  // A busy server is a healthy one.
    SDM_ASSIGN_OR_RETURN(Connection connection, session.Connect());
    for (absl::Status health; !(health = connection.CheckHealth()).ok();) {
      if (absl::Now() >= deadline) return health;
      absl::SleepFor(absl::Milliseconds(100));
      SDM_ASSIGN_OR_RETURN(connection, session.Connect());  // Skips the channel's back-off.
    }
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
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + folder);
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

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("FILE", path, "It appears only once it is whole")->required()->type_name("");
  }

  absl::Status Run(const Session& session) {
    if (path == "-" && isatty(STDOUT_FILENO) != 0) {
      return MisuseError("a backup is not text; name a file, or redirect standard output");
    }
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    // A backup is as private as the data directory.
    SDM_ASSIGN_OR_RETURN(const auto file,
                         OutputFile::Create(path, OutputFile::Readers::kOwnerOnly));
    uint64_t size = 0;
    ProgressLine progress("MB saved");
    SDM_RETURN_IF_ERROR(client::BackupMemory(connection, name, [&](absl::string_view bytes) {
      progress.Update((size += bytes.size()) / 1'000'000, 0);
      return file->Write(bytes);
    }));
    SDM_RETURN_IF_ERROR(file->Commit());
    progress.Clear();
    if (path == "-" || path == "/dev/stdout") return absl::OkStatus();
    return session.Show(Report().Add("file", path).Add("size_bytes", size));
  }
};

struct Restore {
  std::string name;
  std::string path;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("FILE", path, "A backup")->required()->type_name("");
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
    SDM_ASSIGN_OR_RETURN(const v1::Memory memory, client::RestoreMemory(connection, name, read));
    progress.Clear();
    return session.Show(Report().AddFields(memory));
  }
};

struct Clone {
  std::string name;
  std::string new_name;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command.add_option("NEW_NAME", new_name, "The copy")->required()->type_name("");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const v1::Memory copy, client::CloneMemory(connection, name, new_name));
    return session.Show(Report().AddFields(copy));
  }
};

}  // namespace

void AddAdminCommands(CommandLine& commands) {
  commands.Add<Health>({"health", "Check that the server is serving", {"sdm health"}});
  commands.Add<List>({"list", "List the memories", {"sdm list", "sdm list --json"}});
  commands.Add<Stats>({"stats", "Show a memory's settings and health", {"sdm stats faces"}});
  commands.Add<Export>(
      {"export", "Save a memory's locations as NumPy arrays", {"sdm export faces faces-arrays/"}});
  commands.Add<Backup>(
      {"backup",
       "Save a copy of a memory while it serves",
       {"sdm backup faces faces.sdm", "sdm backup faces - | zstd > faces.sdm.zst"}});
  commands.Add<Restore>({"restore",
                         "Create a memory from a backup, under a name that is free",
                         {"sdm restore faces faces.sdm"}});
  commands.Add<Clone>({"clone", "Copy a memory on the server", {"sdm clone faces faces-trial"}});
  commands.Add<Delete>({"delete", "Delete a memory for good", {"sdm delete faces-trial --yes"}});
}

}  // namespace sdm::cli
