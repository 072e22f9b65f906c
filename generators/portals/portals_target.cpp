#include "generators/portals/portals_target.h"

#include <algorithm>

namespace wireproof {

void PortalsTarget::raise(PtlEvent kind, std::uint64_t user) {
  events.push_back({.side = PtlSide::target,
                    .verb = PtlVerb::event,
                    .user = user,
                    .event = kind,
                    .fail = kind == PtlEvent::pt_disabled ? PtlFail::pt_disabled : PtlFail::ok});
}

void PortalsTarget::enable(std::uint64_t table) {
  if (tables_.contains(table)) tables_[table].enabled = true;
}

bool PortalsTarget::matches(const Entry& entry, const PtlRequest& request) const {
  const bool fits = !entry.has(PtlLine::no_truncate) ||
                    entry.offset_for(request) + request.length <= entry.length;
  return !matching || (((request.bits ^ entry.bits) & ~entry.ignore) == 0 &&
                       entry.source != PtlAdmits::other && fits);
}

void PortalsTarget::append(const PtlLine& entry) {
  auto& table = tables_[entry.table];
  auto& headers = table.headers;
  for (auto header = headers.begin(); header != headers.end() && entry.list == PtlList::priority;) {
    if (!matches({entry}, header->request)) {
      ++header;
      continue;
    }
    const auto holder = header->event.user;
    auto& event = events.emplace_back(header->event);
    event.user = entry.user;
    event.event = event_for(header->request.command, true);
    if (entry.has(PtlLine::ct_overflow)) counted += entry.has(PtlLine::ct_bytes) ? event.moved : 1;
    header = headers.erase(header);
    const auto is_held = [&](const Unexpected& other) { return other.event.user == holder; };
    if (std::ranges::none_of(headers, is_held) &&
        std::ranges::count(table.lists[PtlList::overflow], holder, &Entry::user) == 0) {
      raise(PtlEvent::auto_free, holder);
    }
    if (entry.has(PtlLine::use_once)) return raise(PtlEvent::auto_unlink, entry.user);
  }
  table.lists[entry.list].push_back({entry});
  raise(PtlEvent::link, entry.user);
}

PtlFail PortalsTarget::refuse(Table& table) {
  if (!table.flow_control) {
    ++status.drops;
    return PtlFail::dropped;
  }
  table.enabled = false;
  raise(PtlEvent::pt_disabled, 0);
  return PtlFail::pt_disabled;
}

PtlResponse PortalsTarget::deliver(Table& table, std::list<Entry>::iterator entry,
                                   const PtlRequest& request, Bytes data, Buffer& fetched) {
  const bool writes = request.command != PtlCommand::get;
  if ((writes && !entry->has(PtlLine::op_put)) ||
      (request.fetches() && !entry->has(PtlLine::op_get))) {
    ++status.op_violations;
    return {.fail = PtlFail::op_violation};
  }
  if (entry->uid == PtlAdmits::other) {
    ++status.perm_violations;
    return {.fail = PtlFail::perm_violation};
  }
  const auto offset = entry->offset_for(request);
  const auto rest = MutableBytes(memory)
                        .subspan(entry->start, entry->length)
                        .subspan(std::min(offset, entry->length));
  const auto place = rest.first(std::min<std::size_t>(rest.size(), request.length));
  if (request.fetches()) fetched.assign(place.begin(), place.end());
  if (request.command == PtlCommand::put) copy_bytes(data.first(place.size()), place.data());
  if (request.command >= PtlCommand::atomic) apply_atomic(request, place, data);

  events.push_back({.side = PtlSide::target,
                    .verb = PtlVerb::event,
                    .user = entry->user,
                    .start = entry->start + offset,
                    .length = request.length,
                    .bits = matching ? request.bits : 0,
                    .remote_offset = request.offset,
                    .header_data = request.header_data,
                    .event = event_for(request.command, false),
                    .moved = place.size()});
  if (entry->list == PtlList::overflow) table.headers.push_back({request, events.back()});
  if (entry->has(PtlLine::ct_comm)) counted += entry->has(PtlLine::ct_bytes) ? place.size() : 1;
  const PtlResponse response{
      .offset = offset, .length = static_cast<std::uint32_t>(place.size()), .list = entry->list};
  entry->used += place.size();
  if (entry->has(PtlLine::use_once) ||
      (entry->has(PtlLine::manage_local) && entry->length - entry->used < entry->min_free)) {
    raise(PtlEvent::auto_unlink, entry->user);
    table.lists[response.list].erase(entry);
  }
  return response;
}

PtlResponse PortalsTarget::execute(const PtlRequest& request, Bytes data, Buffer& fetched) {
  const auto found = tables_.find(request.table);
  if (found == tables_.end() || !found->second.enabled) return {.fail = PtlFail::pt_disabled};
  auto& table = found->second;
  for (auto& [kind, list] : table.lists) {
    const auto entry =
        std::ranges::find_if(list, [&](const Entry& one) { return matches(one, request); });
    if (entry != list.end()) return deliver(table, entry, request, data, fetched);
  }
  return {.fail = refuse(table)};
}

}  // namespace wireproof
