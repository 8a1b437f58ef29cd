#include "core/binary/gene_pool.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace sdm {
namespace {

// Loops over blocks of a fixed size are ones that the compiler vectorises.
constexpr size_t kBlock = 16;
constexpr int16_t kMaxGene = 1 << 14;
// A child keeps this part of the genes that it replaces, which slows inbreeding.
constexpr int kKeptPart = 8;
// Relevance is averaged over about this many children, and scaled by the same.
constexpr int kRelevanceSpan = 64;

size_t StrideFor(size_t bits) { return (bits + kBlock - 1) / kBlock * kBlock; }

}  // namespace

GenePool::GenePool(const BinaryConfig& config)
    : bits_(config.address_bits),
      stride_(StrideFor(bits_)),
      genes_(config.locations * stride_),
      relevance_(bits_) {}

size_t GenePool::Bytes(const BinaryConfig& config) {
  return config.locations * StrideFor(config.address_bits) * sizeof(int16_t) +
         config.address_bits * sizeof(int32_t);
}

void GenePool::Pull(std::span<const uint32_t> locations, std::span<const int> steps,
                    PackedRow address) {
  std::vector<std::array<int16_t, kBlock>> signs(stride_ / kBlock);
  for (size_t bit = 0; bit < bits_; ++bit) {
    signs[bit / kBlock][bit % kBlock] = static_cast<int16_t>(2 * GetBit(address, bit) - 1);
  }
  for (size_t i = 0; i < locations.size(); ++i) {
    const int step = steps[i];
    int16_t* genes = Genes(locations[i]).data();
    // NOLINTNEXTLINE(performance-for-range-copy): a copy cannot overlap the genes.
    for (const auto block : signs) {
      for (size_t lane = 0; lane < kBlock; ++lane) {
        const auto moved = static_cast<int16_t>(genes[lane] + step * block[lane]);
        genes[lane] = std::min(std::max<int16_t>(moved, -kMaxGene), kMaxGene);
      }
      genes += kBlock;
    }
  }
}

std::vector<int32_t> GenePool::Cross(std::span<const Parent> parents) const {
  int64_t total = 0;
  for (const Parent& parent : parents) total += parent.weight;
  std::vector<int32_t> cross(stride_);
  for (const Parent& parent : parents) {
    const auto share =
        static_cast<int16_t>(parent.weight * (1 << 14) / std::max<int64_t>(total, 1));
    const int16_t* genes = &genes_[parent.location * stride_];
    for (size_t first = 0; first < stride_; first += kBlock) {
      for (size_t lane = 0; lane < kBlock; ++lane)
        cross[first + lane] += share * genes[first + lane];
    }
  }
  for (int32_t& gene : cross) gene /= 1 << 14;
  return cross;
}

std::vector<uint8_t> GenePool::MakeChild(uint32_t location, std::span<const int32_t> cross,
                                         PackedRow background, Random& random) {
  const std::span<int16_t> genes = Genes(location);
  int peak = 0;
  for (size_t bit = 0; bit < bits_; ++bit) {
    const int32_t inherited = cross[bit] + (genes[bit] - cross[bit]) / kKeptPart;
    genes[bit] = static_cast<int16_t>(std::clamp<int32_t>(inherited, -kMaxGene, kMaxGene));
    peak = std::max(peak, std::abs(genes[bit]));
    relevance_[bit] += std::abs(genes[bit]) - relevance_[bit] / kRelevanceSpan;
  }
  const int top_relevance = std::ranges::max(relevance_) / kRelevanceSpan;

  std::vector<uint8_t> address(PackedBytes(bits_));
  for (size_t bit = 0; bit < bits_; ++bit) {
    const int relevance = relevance_[bit] / kRelevanceSpan;
    // A bit that matters less than half as much as the best needs a strong gene to leave the
    // background.
    const int pull = std::max(1, (top_relevance - 2 * relevance) * 3 / 2);
    // Mutation, so that siblings differ, and share a weak gene in proportion to its strength.
    const int mutation = static_cast<int>(random.Below(relevance + 1)) - relevance / 2;
    SetBitIf(genes[bit] + mutation + (GetBit(background, bit) ? pull : -pull) > 0, address, bit);
  }
  // Old evidence fades, to leave room for new.
  if (peak > kMaxGene / 2) {
    for (int16_t& gene : genes) gene = static_cast<int16_t>(gene * (kMaxGene / 2) / peak);
  }
  return address;
}

void GenePool::Save(StateWriter& out) const {
  out.PutArray<int16_t>(genes_);
  out.PutArray<int32_t>(relevance_);
}

void GenePool::Load(StateReader& in) {
  in.GetArray<int16_t>(genes_);
  in.GetArray<int32_t>(relevance_);
  const auto [least, most] = std::ranges::minmax(relevance_);
  in.Require(std::ranges::all_of(genes_, [](int gene) { return std::abs(gene) <= kMaxGene; }) &&
                 least >= 0 && most <= (kMaxGene + 1) * kRelevanceSpan,
             "a gene is out of range");
}

}  // namespace sdm
