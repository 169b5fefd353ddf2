#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <thread>

#include "base/lendable_lock.h"
#include "runtime/control/servers.h"
#include "runtime/session/poller.h"
#include "runtime/session/session.h"

namespace sonde::runtime {

// A thread that does the event loop's urgent work while the main thread is blocked on its output, in cat() or
// in system(). It stops the probes when the trace is over, runs the self:signal probes, and answers the
// servers' clients.
//
// The two threads never work at once: this one borrows the main thread's lock, which is free only inside a
// BlockingCall. The main thread may then be in the middle of a record or of a map's rows, so the work that is
// done here must not read the ring, use the sink, or free rows or names.
class Standby {
 public:
  // Call it, and destroy the result, on the main thread.
  static Result<std::unique_ptr<Standby>> start(const RunContext& context, Session& session,
                                                std::span<const Server> servers);
  Standby(const RunContext& context, Session& session, std::span<const Server> servers)
      : context_(context), session_(session), servers_(servers) {}
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;
  ~Standby();

  // The first failure of its work.
  [[nodiscard]] Result<> status() const { return status_; }

 private:
  Result<> watch_sources();
  void stand_by();
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] uint64_t sleep_time() const;
  bool try_to_work();
  Result<> work();

  const RunContext& context_;
  Session& session_;
  std::span<const Server> servers_;
  LendableLock lock_;
  Fd dismissal_;
  Poller all_sources_;
  Poller dismissal_only_;
  bool is_dismissed_ = false;
  bool has_process_ended_ = false;
  bool has_seen_time_up_ = false;
  Result<> status_;
  std::jthread thread_;
};

}  // namespace sonde::runtime
