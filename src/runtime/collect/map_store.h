#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "artifact/artifact.h"
#include "output/data/snapshot.h"
#include "output/sinks/sink.h"
#include "runtime/collect/barrier.h"
#include "runtime/collect/generations.h"
#include "runtime/collect/ring.h"

namespace sonde::runtime {

// What --every and reset clear. Other maps are the script's own state.
inline bool is_aggregation(const artifact::Map& map) { return !map.columns.empty() || map.is_accumulator; }

// Prints and clears the script's maps so that no update is lost and none is shown twice. A program clears a
// map by ending its generation. Once the programs that were running have finished, the generation's rows are
// taken out of the kernel, and kept until the ring can hold no more records about them.
class MapStore {
 public:
  using Printer = std::function<void(const output::Snapshot& rows, uint64_t top, uint64_t divisor)>;
  struct PrintRequest {
    uint64_t generation;
    uint64_t top;
    uint64_t divisor;
  };

  MapStore(const artifact::Artifact& artifact, const Object& object, const Ring& ring, Barrier& barrier,
           StackTable& stacks, Printer print);

  // Whether the records come from probes that can run on several CPUs at once, and not from begin or end.
  void set_concurrent(bool are_concurrent) { are_concurrent_ = are_concurrent; }

  // The records of the actions on maps.
  Result<> print(uint32_t action, const PrintRequest& request);
  Result<> clear(uint32_t action, uint64_t generation);
  void add_sent_row(uint32_t action, std::string_view row);
  void print_sent_rows(uint32_t action, const PrintRequest& request);

  // What the map holds now.
  Result<output::Snapshot> read(uint32_t map);
  // Empties every aggregation and counter, and gives what each held, by the map's index.
  Result<std::map<uint32_t, output::Snapshot>> take_aggregations();

  // The keys and plain values of a map that may yet be printed.
  Result<> visit_values(uint32_t map, const output::ValueVisitor& visit) const;

  // Call between records, often: frees what is no longer needed, in the kernel and here.
  Result<> tidy();
  // Keys that zero() could not keep.
  [[nodiscard]] std::vector<output::Loss> losses() const;

 private:
  // A print that came too late for its generation, because another CPU was in the same probe.
  struct LatePrint {
    uint32_t action;
    PrintRequest request;
  };
  struct Expiry {
    uint64_t generations_before;
    uint64_t ring_position;
  };
  struct Entry {
    Generations rows;
    uint64_t settled_before = 0;                           // no program uses an earlier generation
    std::map<uint64_t, std::vector<uint32_t>> printed_by;  // has every ended generation that a record named
    std::deque<LatePrint> late_prints;
    std::deque<Expiry> expiries;
    std::optional<output::Snapshot> sent;
    uint64_t keys_lost = 0;
  };

  Result<> settle();
  Result<> take(Entry& entry, uint64_t generation);
  Result<> tidy(Entry& entry);
  Result<> move_sampled_rows();
  void meet_samples();

  const artifact::Artifact& artifact_;
  const Object& object_;
  const Ring& ring_;
  Barrier& barrier_;
  StackTable& stacks_;
  Printer print_;
  std::vector<Entry> entries_;
  bool are_concurrent_ = false;
  uint64_t finished_up_to_ = 0;  // the programs that wrote the ring up to here have finished
  uint64_t moved_samples_ = 0;   // rows with a sample up to this id have been moved
  uint64_t moved_at_ = 0;        // and records that name one lie before this position
};

}  // namespace sonde::runtime
