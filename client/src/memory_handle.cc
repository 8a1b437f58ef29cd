#include "sdm/memory_handle.h"

#include "client/src/request_for.h"
#include "sdm/binary_memory.h"
#include "sdm/sequence_memory.h"
#include "sdm/table_memory.h"

namespace sdm::client {
namespace {

// A kind's create and get, and the fields of their responses that describe the memory.
template <typename Memory>
struct Calls;

template <>
struct Calls<BinaryMemory> {
  using Create = v1::CreateBinaryMemoryRequest;
  using Get = v1::GetBinaryMemoryRequest;
  static constexpr auto kCreated = &v1::CreateBinaryMemoryResponse::binary_memory;
  static constexpr auto kFound = &v1::GetBinaryMemoryResponse::binary_memory;
};

template <>
struct Calls<ContinuousMemory> {
  using Create = v1::CreateContinuousMemoryRequest;
  using Get = v1::GetContinuousMemoryRequest;
  static constexpr auto kCreated = &v1::CreateContinuousMemoryResponse::continuous_memory;
  static constexpr auto kFound = &v1::GetContinuousMemoryResponse::continuous_memory;
};

template <>
struct Calls<SequenceMemory> {
  using Create = v1::CreateSequenceMemoryRequest;
  using Get = v1::GetSequenceMemoryRequest;
  static constexpr auto kCreated = &v1::CreateSequenceMemoryResponse::sequence_memory;
  static constexpr auto kFound = &v1::GetSequenceMemoryResponse::sequence_memory;
};

template <>
struct Calls<TableMemory> {
  using Create = v1::CreateTableMemoryRequest;
  using Get = v1::GetTableMemoryRequest;
  static constexpr auto kCreated = &v1::CreateTableMemoryResponse::table_memory;
  static constexpr auto kFound = &v1::GetTableMemoryResponse::table_memory;
};

}  // namespace

template <typename Memory, typename Description, typename Config>
absl::StatusOr<Memory> MemoryHandle<Memory, Description, Config>::Create(
    const Connection& connection, const std::string& name, const Config& config) {
  const auto request = CreateRequest<typename Calls<Memory>::Create>(name, config);
  SDM_ASSIGN_OR_RETURN(Description created, Fetch(connection, request, Calls<Memory>::kCreated));
  return Memory(connection, std::move(created));
}

template <typename Memory, typename Description, typename Config>
absl::StatusOr<Memory> MemoryHandle<Memory, Description, Config>::Open(const Connection& connection,
                                                                       const std::string& name) {
  const auto request = RequestFor<typename Calls<Memory>::Get>(name);
  SDM_ASSIGN_OR_RETURN(Description found, Fetch(connection, request, Calls<Memory>::kFound));
  return Memory(connection, std::move(found));
}

template <typename Memory, typename Description, typename Config>
absl::StatusOr<Description> MemoryHandle<Memory, Description, Config>::Stats() const {
  return Fetch(connection_, RequestFor<typename Calls<Memory>::Get>(description_.memory()),
               Calls<Memory>::kFound);
}

template class MemoryHandle<BinaryMemory, v1::BinaryMemory, v1::BinaryConfig>;
template class MemoryHandle<ContinuousMemory, v1::ContinuousMemory, v1::ContinuousConfig>;
template class MemoryHandle<SequenceMemory, v1::SequenceMemory, v1::SequenceConfig>;
template class MemoryHandle<TableMemory, v1::TableMemory, v1::TableConfig>;

}  // namespace sdm::client
