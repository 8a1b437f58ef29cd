#include <algorithm>

#include "google/protobuf/util/time_util.h"
#include "sdm/v1/memory_service.pb.h"
#include "server/admin/admin_steps.h"
#include "server/cluster/node/node.h"
#include "server/memory/catalogue.h"

// The calls that describe, rename and delete memories. They work whichever shards are down.
namespace sdm::server::cluster {
namespace {

using Report = wire::SurveyResponse::Report;

absl::Status Survey(const Node& node, Call& /*call*/, const wire::SurveyRequest& request,
                    wire::SurveyResponse& response) {
  response.set_shard(node.shard());
  for (const wire::Entry& entry : request.entries()) {
    Report& report = *response.add_reports();
    if (const std::shared_ptr<Replica> replica = node.replicas.Survey(entry, report)) {
      DescribeInList({IdentityOf(entry), replica->memory()}, /*with_usage=*/true,
                     *report.mutable_memory());
    }
  }
  return absl::OkStatus();
}

// For each of `entries`, the report of a replica in `shard` that serves it, or else a problem.
std::vector<Report> SurveyShard(const Node& node, uint32_t shard,
                                const wire::SurveyRequest& entries) {
  std::vector<Report> reports(entries.entries_size());
  const auto candidates = node.members.Candidates(shard, node.members.NextTurn());
  for (Report& report : reports) report.set_problem(std::string(candidates.status().message()));
  for (const wire::Member& member : candidates.value_or(std::vector<wire::Member>())) {
    if (std::ranges::all_of(reports, [](const Report& report) { return report.has_memory(); }))
      break;
    wire::SurveyResponse response;
    absl::Status status = node.members.Call(member, entries, response);
    if (!status.ok()) node.members.NoteFailure(member);
    for (int i = 0; i < entries.entries_size(); ++i) {
      if (reports[i].has_memory()) continue;
      if (i < response.reports_size()) {
        reports[i] = response.reports(i);
        status = absl::UnavailableError(reports[i].problem());
      }
      reports[i].set_problem(std::string(ShardError(shard, status).message()));
    }
  }
  return reports;
}

std::vector<v1::Memory> DescribeAll(const Node& node, const std::vector<wire::Listed>& page) {
  std::vector<v1::Memory> memories(page.size());
  for (uint32_t shard = 0; shard < node.shards(); ++shard) {
    wire::SurveyRequest request;
    std::vector<size_t> asked;
    for (size_t i = 0; i < page.size(); ++i) {
      if (!HasShare(page[i].entry(), shard) || !memories[i].problem().empty()) continue;
      *request.add_entries() = page[i].entry();
      asked.push_back(i);
    }
    if (asked.empty()) continue;
    const std::vector<Report> reports = SurveyShard(node, shard, request);
    for (size_t r = 0; r < asked.size(); ++r) {
      const wire::Listed& listed = page[asked[r]];
      v1::Memory& memory = memories[asked[r]];
      const v1::Memory earlier = std::exchange(memory, reports[r].memory());
      if (reports[r].has_memory()) {
        memory.clear_usage();
        memory.set_health(std::max(earlier.health(), memory.health()));
        memory.set_ram_bytes(earlier.ram_bytes() + memory.ram_bytes());
        memory.set_changes(std::max(memory.changes(), listed.head().position()));
      } else {
        DescribeInList({IdentityOf(listed.entry()), absl::UnavailableError(reports[r].problem())},
                       /*with_usage=*/false, memory);
      }
    }
  }
  return memories;
}

v1::Memory DescribeOne(const Node& node, const wire::Listed& listed) {
  v1::Memory memory = DescribeAll(node, {listed})[0];
  memory.clear_health();
  memory.clear_load();
  return memory;
}

// Each server counts the calls that it serves. One that does not answer is left out.
void AddUsage(const Node& node, const View& view, const std::vector<wire::Listed>& page,
              std::vector<v1::Memory>& memories) {
  wire::SurveyRequest request;
  for (const wire::Listed& listed : page) *request.add_entries() = listed.entry();
  for (const wire::Member& member : view.members) {
    wire::SurveyResponse response;
    if (!node.members.Call(member, request, response).ok()) continue;
    for (int i = 0; i < std::min(request.entries_size(), response.reports_size()); ++i) {
      const v1::Usage& own = response.reports(i).memory().usage();
      v1::Usage& sum = *memories[i].mutable_usage();
      sum.set_reads(sum.reads() + own.reads());
      sum.set_writes(sum.writes() + own.writes());
      if (own.last_use_time() > sum.last_use_time()) {
        *sum.mutable_last_use_time() = own.last_use_time();
      }
    }
  }
}

absl::Status GetMemory(const Node& node, Call& /*call*/, const v1::GetMemoryRequest& request,
                       v1::GetMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const wire::Listed listed, node.store.Find(request.name()));
  SDM_RETURN_IF_ERROR(CheckId(IdentityOf(listed.entry()), request.memory_id()));
  *response.mutable_memory() = DescribeOne(node, listed);
  return absl::OkStatus();
}

absl::Status ListMemories(const Node& node, Call& /*call*/, const v1::ListMemoriesRequest& request,
                          v1::ListMemoriesResponse& response) {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, node.members.FreshView());
  std::vector<wire::Listed> page;
  auto next = view->memories.upper_bound(request.page_token());
  for (; next != view->memories.end() && page.size() < PageSize(request); ++next) {
    page.push_back(next->second);
  }
  if (next != view->memories.end()) response.set_next_page_token(page.back().entry().name());
  std::vector<v1::Memory> memories = DescribeAll(node, page);
  if (request.with_usage()) AddUsage(node, *view, page, memories);
  for (v1::Memory& memory : memories) *response.add_memories() = std::move(memory);
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::Status ChangeCatalogue(const Node& node, Call& call, const Request& request,
                             Response& response) {
  return node.ServeOrdinarily(call, request, response);
}

}  // namespace

absl::Status DescribeAcrossShards(const Node& node, const wire::Entry& entry, v1::Memory& out) {
  // A replica's entry keeps the name that it had when the replica was loaded.
  const std::shared_ptr<Replica> own = node.replicas.Find(entry.id());
  const absl::StatusOr<wire::Listed> listed =
      node.store.Find(own == nullptr ? entry.name() : own->memory()->identity().name);
  if (!listed.ok() && !absl::IsNotFound(listed.status())) return listed.status();
  if (listed.ok() && listed->entry().id() == entry.id()) {
    out = DescribeOne(node, *listed);
  } else {
    Describe({IdentityOf(entry), NoSuchMemoryError(entry.name())}, out);
  }
  return absl::OkStatus();
}

void AddListingRoutes(NodeRoutes& routes) {
  routes.Add(routes.anywhere, GetMemory);
  routes.Add(routes.anywhere, ListMemories);
  routes.Add(routes.anywhere, ChangeCatalogue<v1::DeleteMemoryRequest, v1::DeleteMemoryResponse>);
  routes.Add(routes.anywhere, ChangeCatalogue<v1::RenameMemoryRequest, v1::RenameMemoryResponse>);
  routes.Add(routes.internal, Survey).never_refused = true;  // Writers wait for the trim.
}

}  // namespace sdm::server::cluster
