#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace wireproof {

/// A queue for packet paths. Unlike std::deque, it allocates only when it is longer than ever
/// before. Growing moves the items, and an item that leaves is not destroyed until it is replaced.
template <class T>
class Fifo {
 public:
  /// It serves a range-based `for`, and no more.
  template <class Owner>
  struct Cursor {
    Owner* fifo;
    std::size_t index;

    auto& operator*() const { return (*fifo)[index]; }
    void operator++() { ++index; }
    bool operator==(const Cursor&) const = default;
  };

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) { return slots_[(first_ + index) & mask_]; }
  const T& operator[](std::size_t index) const { return slots_[(first_ + index) & mask_]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  Cursor<Fifo> begin() { return {this, 0}; }
  Cursor<Fifo> end() { return {this, size_}; }
  Cursor<const Fifo> begin() const { return {this, 0}; }
  Cursor<const Fifo> end() const { return {this, size_}; }

  T& push_back(T item) { return reuse_back() = std::move(item); }
  /// Adds a place that still holds an earlier item, so that a buffer's memory is used again.
  T& reuse_back() {
    if (size_ == slots_.size()) grow();
    return (*this)[size_++];
  }
  void pop_front() {
    ++first_;
    --size_;
  }
  void clear() { size_ = 0; }

 private:
  void grow() {
    std::vector<T> larger(std::max<std::size_t>(2 * size_, 1));
    for (std::size_t i = 0; i < size_; ++i) larger[i] = std::move((*this)[i]);
    slots_ = std::move(larger);
    first_ = 0;
    mask_ = slots_.size() - 1;
  }

  std::vector<T> slots_;  ///< Their number is a power of two.
  std::size_t mask_ = 0;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

}  // namespace wireproof
