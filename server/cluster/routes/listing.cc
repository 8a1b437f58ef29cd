#include <algorithm>

#include "google/protobuf/util/time_util.h"
#include "server/cluster/routes/cluster_registry.h"
#include "server/memory/catalogue.h"

// Describes memories from the reports of their shards, whichever of those are down. The RAM is that
// of one replica of each shard.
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

}  // namespace

absl::Status ClusterRegistry::Describe(const Listing& listing, v1::Memory& out) const {
  const Identity& identity = listing.identity;
  const std::shared_ptr<Replica> own = node_.replicas.Find(identity.id);
  if (listing.memory.ok() && own != nullptr && !own->entry().split())
    return Registry::Describe(listing, out);
  absl::StatusOr<wire::Listed> listed = node_.store.Find(identity.name);
  const auto is_it = [&] { return listed.ok() && listed->entry().id() == identity.id; };
  // It may have been renamed since.
  if (!is_it() && own != nullptr) listed = node_.store.Find(own->memory()->identity().name);
  if (is_it()) {
    out = DescribeAll(node_, {*listed})[0];
    out.clear_health();
    out.clear_load();
    return absl::OkStatus();
  }
  server::Describe({identity, NoSuchMemoryError(identity.name)}, out);
  return absl::IsNotFound(listed.status()) ? absl::OkStatus() : listed.status();
}

absl::StatusOr<std::vector<v1::Memory>> ClusterRegistry::DescribePage(absl::string_view after_name,
                                                                      size_t count,
                                                                      bool with_usage) const {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, node_.members.FreshView());
  std::vector<wire::Listed> page;
  for (auto next = view->memories.upper_bound(std::string(after_name));
       next != view->memories.end() && page.size() < count; ++next) {
    page.push_back(next->second);
  }
  std::vector<v1::Memory> memories = DescribeAll(node_, page);
  if (with_usage) AddUsage(node_, *view, page, memories);
  return memories;
}

void AddListingRoutes(const Node& node, Routes& routes) {
  AddNodeRoute(node, routes, Survey).never_refused = true;  // Writers wait for the trim.
}

}  // namespace sdm::server::cluster
