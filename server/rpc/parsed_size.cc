#include "server/rpc/parsed_size.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace sdm::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// Each with its place in a list that grows by doubling, and with what malloc adds.
constexpr size_t kNumberBytes = 32;
constexpr size_t kStringBytes = 60;
constexpr size_t kMessageBytes = 64;
constexpr size_t kFieldBytes = 24;
constexpr size_t kInlineTextBytes = 15;

// What `length` bytes of a field become, unless they are a message.
size_t ContentBytes(const FieldDescriptor* field, size_t length) {
  const auto is_varint = [](FieldDescriptor::Type type) {
    return WireFormatLite::WireTypeForFieldType(static_cast<WireFormatLite::FieldType>(type)) ==
           WireFormatLite::WIRETYPE_VARINT;
  };
  if (field != nullptr && field->is_packable() && is_varint(field->type())) return 16 * length;
  return kStringBytes + (length > kInlineTextBytes ? length + 16 : 0);
}

// Of the fields up to the stream's limit.
size_t FieldsBytes(const Descriptor& type, CodedInputStream& in) {
  size_t bytes = kMessageBytes + kFieldBytes * type.field_count();
  const FieldDescriptor* field = nullptr;
  for (uint32_t tag = 0, last = 0; (tag = in.ReadTag()) != 0; last = tag) {
    if (tag != last) field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    const WireFormatLite::WireType wire_type = WireFormatLite::GetTagWireType(tag);
    if (wire_type == WireFormatLite::WIRETYPE_START_GROUP) {  // The API has none.
      return bytes + kMaxParsedGrowth * in.BytesUntilLimit();
    }
    int length = 0;
    if (wire_type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&in, tag)) break;
      bytes += kNumberBytes;
    } else if (!in.ReadVarintSizeAsInt(&length) || length > in.BytesUntilLimit()) {
      break;
    } else if (field == nullptr || field->message_type() == nullptr) {
      bytes += ContentBytes(field, length);
      in.Skip(length);
    } else {
      if (!in.IncrementRecursionDepth()) break;
      const CodedInputStream::Limit outer = in.PushLimit(length);
      bytes += FieldsBytes(*field->message_type(), in);
      in.Skip(in.BytesUntilLimit());
      in.PopLimit(outer);
      in.DecrementRecursionDepth();
    }
  }
  return bytes;
}

}  // namespace

size_t ParsedSize(const Descriptor& type, google::protobuf::io::ZeroCopyInputStream& wire,
                  size_t size) {
  CodedInputStream in(&wire);
  in.PushLimit(static_cast<int>(size));
  return FieldsBytes(type, in);
}

}  // namespace sdm::server
