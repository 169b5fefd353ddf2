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

// Prints and clears the script's maps so that no update is lost and none is shown twice.
//
// Every row's key begins with a generation, and programs use only the rows of the current one. A program
// clears a map by raising abi::MapState::generation. For `print(@m); clear(@m);` in generation 7:
//
//   program  sends the record "print generation 7", raises the generation to 8, and sends "clear 7".
//            A program on another CPU may have read the 7 just before, and still be adding to its rows.
//   print()  waits at the barrier until that program has finished: generation 7 is now *settled*. It then
//            *takes* the generation's rows, which moves them from the kernel into memory, and prints them.
//   clear()  finds them taken already. For zero(), it puts their keys into generation 8.
//   tidy()   drops the rows once the ring has been read as far as it was written at the end of the wait,
//            since no later record can name generation 7.
//
// If two CPUs run that probe at once, both may send "print 7", and then one ends generation 7 and the other
// generation 8. The second print is *late*: it is held back, and shows generation 8 when "clear 8" comes.
//
// A *direct* map has cells instead of rows, and no generation in them. Taking it exchanges each cell with
// zero and needs no wait: an update that comes after the exchange counts for the next generation.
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

  // Each handles one kind of record.
  Result<> print(uint32_t action, const PrintRequest& request);
  Result<> clear(uint32_t action, uint64_t generation);
  void note_zeroed_rows(uint32_t action, uint64_t generation);
  void add_sent_row(uint32_t action, std::string_view row);
  void print_sent_rows(uint32_t action, const PrintRequest& request);

  // What the map holds now.
  Result<output::Snapshot> read(uint32_t map);
  // Empties every aggregation and counter, and gives what each held, by the map's index.
  Result<std::map<uint32_t, output::Snapshot>> take_aggregations();
  // Call when all programs have finished, so that `end` finds equal stacks to be equal.
  Result<> put_stacks_back();

  // The keys and plain values of a map that may yet be printed.
  Result<> visit_values(uint32_t map, const output::ValueVisitor& visit) const;

  // Call between records, often: frees what is no longer needed, in the kernel and here.
  Result<> tidy();
  // Keys that found no room when they were put back.
  [[nodiscard]] std::vector<output::Loss> losses() const;

 private:
  struct LatePrint {
    uint32_t action;
    PrintRequest request;
  };
  // The generations before this one can be dropped when the ring has been read up to this position.
  struct Expiry {
    uint64_t generations_before;
    uint64_t ring_position;
  };
  struct Entry {
    Generations rows;
    uint64_t settled_before = 0;  // no program uses an earlier generation
    // For each generation that has been taken, the actions that have printed it.
    std::map<uint64_t, std::vector<uint32_t>> printed_by;
    std::deque<LatePrint> late_prints;
    std::deque<Expiry> expiries;
    std::optional<output::Snapshot> sent;  // the rows that begin or end has sent through the ring so far
    uint64_t keys_lost = 0;
  };

  Result<> settle();
  Result<> take(Entry& entry, uint64_t generation);
  Result<> tidy(Entry& entry);
  Result<> move_sampled_rows();
  void read_pending_samples();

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
  uint64_t moved_at_ = 0;        // the records that name such a sample lie before this ring position
};

}  // namespace sonde::runtime
