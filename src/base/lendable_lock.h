#pragma once

#include <mutex>

namespace sonde {

// Guards all the state of the thread that makes it. That thread holds it at all times, except for the length
// of each BlockingCall, when another thread may borrow the state.
class LendableLock {
 public:
  LendableLock() { acquire(); }
  LendableLock(const LendableLock&) = delete;
  LendableLock& operator=(const LendableLock&) = delete;
  ~LendableLock() { release(); }

  // For another thread. The result is false unless the owner is in a BlockingCall.
  std::unique_lock<std::mutex> try_borrow() { return {mutex_, std::try_to_lock}; }

 private:
  friend class BlockingCall;

  void acquire() {
    mutex_.lock();
    held_by_this_thread = this;
  }
  void release() {
    held_by_this_thread = nullptr;
    mutex_.unlock();
  }

  static inline thread_local LendableLock* held_by_this_thread = nullptr;
  std::mutex mutex_;
};

// Hold one across each system call that waits for something outside this process, such as the reader of a
// pipe. It lends this thread's LendableLock, if there is one, so nothing that the borrower uses may be half
// changed. runtime/session/standby.h says what that is.
class BlockingCall {
 public:
  BlockingCall() : lock_(LendableLock::held_by_this_thread) {
    if (lock_ != nullptr) lock_->release();
  }
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;
  ~BlockingCall() {
    if (lock_ != nullptr) lock_->acquire();
  }

 private:
  LendableLock* lock_;
};

}  // namespace sonde
