#pragma once

#include <list>
#include <map>

#include "harness/wire/portals/portals_log.h"

namespace wireproof {

/// The portal table of one process, with the memory behind its entries.
class PortalsTarget {
 public:
  struct Entry : PtlLine {
    std::uint64_t used = 0;

    std::uint64_t offset_for(const PtlRequest& request) const {
      return has(manage_local) ? used : request.offset;
    }
  };

  Buffer memory;
  bool matching = true;

  PtlLines events;
  std::uint64_t counted = 0;
  PtlLine status{PtlSide::target, PtlVerb::status};

  void allocate(const PtlLine& table) {
    tables_[table.table].flow_control = table.has(PtlLine::flow_control);
  }
  void enable(std::uint64_t table);
  /// The entry must lie within the memory.
  void append(const PtlLine& entry);
  /// What a fetching request reads goes into `fetched`.
  PtlResponse execute(const PtlRequest& request, Bytes data, Buffer& fetched);
  /// Returns the entries of a table's list, in the order in which they are searched.
  std::list<Entry>& entries(std::uint64_t table, PtlList list) {
    return tables_[table].lists[list];
  }

 private:
  struct Unexpected {
    PtlRequest request;
    PtlLine event;
  };
  struct Table {
    std::map<PtlList, std::list<Entry>> lists;
    std::list<Unexpected> headers;
    bool flow_control = false;
    bool enabled = true;
  };

  bool matches(const Entry& entry, const PtlRequest& request) const;
  PtlFail refuse(Table& table);
  PtlResponse deliver(Table& table, std::list<Entry>::iterator entry, const PtlRequest& request,
                      Bytes data, Buffer& fetched);
  void raise(PtlEvent kind, std::uint64_t user);

  std::map<std::uint64_t, Table> tables_;
};

}  // namespace wireproof
