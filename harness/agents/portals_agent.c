// Makes the Portals 4 calls that it reads from standard input, and reports events, counters and
// memory. Constants and structures differ between libraries, so build it against the vendor's own:
//
//     cc -o wireproof-portals-agent portals_agent.c -lportals
//
// It listens on no socket of its own, and ends with its input.
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <poll.h>
#include <portals4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MEMORY = 65536, LARGEST_ATOMIC = 512, ATOMIC_SLOTS = 1024, EVENTS = 4096 };

struct name {
  const char* text;
  int value;
};

// clang-format off
#define NAME(prefix, name) {#name, prefix##name}
#define TYPE(name) {#name, PTL_##name##_T}
static const struct name events[] = {
    NAME(PTL_EVENT_, PUT), NAME(PTL_EVENT_, GET), NAME(PTL_EVENT_, ATOMIC),
    NAME(PTL_EVENT_, FETCH_ATOMIC), NAME(PTL_EVENT_, PUT_OVERFLOW), NAME(PTL_EVENT_, GET_OVERFLOW),
    NAME(PTL_EVENT_, ATOMIC_OVERFLOW), NAME(PTL_EVENT_, FETCH_ATOMIC_OVERFLOW),
    NAME(PTL_EVENT_, SEND), NAME(PTL_EVENT_, ACK), NAME(PTL_EVENT_, REPLY), NAME(PTL_EVENT_, LINK),
    NAME(PTL_EVENT_, AUTO_UNLINK), NAME(PTL_EVENT_, AUTO_FREE), NAME(PTL_EVENT_, PT_DISABLED), {0}};
static const struct name failures[] = {
    NAME(PTL_NI_, OK), NAME(PTL_NI_, UNDELIVERABLE), NAME(PTL_NI_, PT_DISABLED),
    NAME(PTL_NI_, DROPPED), NAME(PTL_NI_, PERM_VIOLATION), NAME(PTL_NI_, OP_VIOLATION),
    NAME(PTL_NI_, SEGV), NAME(PTL_NI_, NO_MATCH), {0}};
static const struct name operations[] = {
    NAME(PTL_, MIN), NAME(PTL_, MAX), NAME(PTL_, SUM), NAME(PTL_, PROD), NAME(PTL_, LOR),
    NAME(PTL_, LAND), NAME(PTL_, LXOR), NAME(PTL_, BOR), NAME(PTL_, BAND), NAME(PTL_, BXOR),
    NAME(PTL_, SWAP), NAME(PTL_, CSWAP), NAME(PTL_, CSWAP_NE), NAME(PTL_, CSWAP_LT),
    NAME(PTL_, CSWAP_LE), NAME(PTL_, CSWAP_GT), NAME(PTL_, CSWAP_GE), NAME(PTL_, MSWAP), {0}};
static const struct name types[] = {
    TYPE(INT8), TYPE(UINT8), TYPE(INT16), TYPE(UINT16), TYPE(INT32), TYPE(UINT32), TYPE(INT64),
    TYPE(UINT64), NAME(PTL_, FLOAT), NAME(PTL_, DOUBLE), {0}};
static const struct name acks[] = {
    {"none", PTL_NO_ACK_REQ}, {"ct", PTL_CT_ACK_REQ}, {"oc", PTL_OC_ACK_REQ}, {"full", PTL_ACK_REQ},
    {0}};
static const struct name lists[] = {
    {"priority", PTL_PRIORITY_LIST}, {"overflow", PTL_OVERFLOW_LIST}, {0}};
static const struct name me_options[] = {
    NAME(PTL_ME_, OP_PUT), NAME(PTL_ME_, OP_GET), NAME(PTL_ME_, USE_ONCE),
    NAME(PTL_ME_, MANAGE_LOCAL), NAME(PTL_ME_, NO_TRUNCATE), NAME(PTL_ME_EVENT_, CT_COMM),
    NAME(PTL_ME_EVENT_, CT_OVERFLOW), NAME(PTL_ME_EVENT_, CT_BYTES), {0}};
static const struct name le_options[] = {
    NAME(PTL_LE_, OP_PUT), NAME(PTL_LE_, OP_GET), NAME(PTL_LE_, USE_ONCE),
    NAME(PTL_LE_EVENT_, CT_COMM), NAME(PTL_LE_EVENT_, CT_OVERFLOW), NAME(PTL_LE_EVENT_, CT_BYTES),
    {0}};
// clang-format on

static const ptl_sr_index_t registers[] = {PTL_SR_DROP_COUNT, PTL_SR_PERMISSION_VIOLATIONS,
                                           PTL_SR_OPERATION_VIOLATIONS};

static char line[2 * MEMORY + 1024];
static char side;
static int matching;
static ptl_handle_ni_t ni;
static ptl_handle_eq_t queue;
static ptl_handle_ct_t counter, trigger;
static ptl_handle_md_t source_md, values_md, memory_md;
static ptl_process_t peer;
static ptl_sr_value_t first_status[3];
// The target's entries lie in `memory`, and the initiator fetches into it.
static _Alignas(4096) unsigned char memory[MEMORY], source[MEMORY],
    values[ATOMIC_SLOTS][LARGEST_ATOMIC];
static unsigned char reported[MEMORY];

#define CALL(call) require((call), #call)
static void require(int result, const char* call) {
  if (result == PTL_OK) return;
  printf("> error %.*s returned %d\n", (int)strcspn(call, "("), call, result);
  fflush(stdout);
  _exit(1);
}

static const char* text_at(const char* key) {
  char pattern[32];
  snprintf(pattern, sizeof pattern, " %s=", key);
  const char* found = strstr(line, pattern);
  return found ? found + strlen(pattern) : "";
}

static uint64_t number(const char* key) { return strtoull(text_at(key), NULL, 0); }

static int starts_with_word(const char* text, const char* word) {
  return strcspn(text, " ,") == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

static int value_of(const struct name* names, const char* key) {
  while (names->text && !starts_with_word(text_at(key), names->text)) ++names;
  return names->value;
}

static const char* name_of(const struct name* names, int value) {
  while (names->text && names->value != value) ++names;
  return names->text ? names->text : "OTHER";
}

static unsigned options_of(const struct name* names) {
  unsigned options = 0;
  for (; names->text; ++names)
    options |= strstr(text_at("options"), names->text) ? (unsigned)names->value : 0;
  return options;
}

static void bind_memory(void* start, size_t length, int counts_acks, ptl_handle_md_t* handle) {
  ptl_md_t md;
  memset(&md, 0, sizeof md);
  md.start = start;
  md.length = length;
  md.options = counts_acks ? PTL_MD_EVENT_CT_ACK : 0;
  md.eq_handle = queue;
  md.ct_handle = counts_acks ? counter : PTL_CT_NONE;
  CALL(PtlMDBind(ni, &md, handle));
}

static void open_interface(void) {
  side = line[0];
  matching = !strstr(text_at("options"), "NO_MATCHING");
  const uint64_t seed = number("seed");
  for (size_t i = 0; i < MEMORY; ++i) {
    source[i] = (unsigned char)(i + seed * (i >> 8));
    reported[i] = memory[i] = side == 'T' ? (unsigned char)~source[i] : 0;
  }
  ptl_ni_limits_t limits;
  ptl_process_t id;
  CALL(PtlInit());
  CALL(PtlNIInit(PTL_IFACE_DEFAULT,
                 (matching ? PTL_NI_MATCHING : PTL_NI_NO_MATCHING) | PTL_NI_PHYSICAL, PTL_PID_ANY,
                 NULL, &limits, &ni));
  CALL(PtlEQAlloc(ni, EVENTS, &queue));
  CALL(PtlCTAlloc(ni, &counter));
  CALL(PtlCTAlloc(ni, &trigger));
  bind_memory(source, sizeof source, 1, &source_md);
  bind_memory(values, sizeof values, 1, &values_md);
  bind_memory(memory, sizeof memory, 0, &memory_md);
  for (int i = 0; i < 3; ++i) CALL(PtlNIStatus(ni, registers[i], &first_status[i]));
  CALL(PtlGetPhysId(ni, &id));
  printf("> %c id nid=%u pid=%u max_atomic=%" PRIu64 " max_fetch_atomic=%" PRIu64
         " max_waw=%" PRIu64 " max_war=%" PRIu64 "\n",
         side, (unsigned)id.phys.nid, (unsigned)id.phys.pid, (uint64_t)limits.max_atomic_size,
         (uint64_t)limits.max_fetch_atomic_size, (uint64_t)limits.max_waw_ordered_size,
         (uint64_t)limits.max_war_ordered_size);
}

static ptl_uid_t admitted_uid(void) {
  ptl_uid_t own;
  CALL(PtlGetUid(ni, &own));
  if (starts_with_word(text_at("uid"), "any")) return PTL_UID_ANY;
  return starts_with_word(text_at("uid"), "peer") ? own : own + 4242;
}

static void append_list_entry(void) {
  ptl_le_t le;
  ptl_handle_le_t handle;
  memset(&le, 0, sizeof le);
  le.start = memory + number("start");
  le.length = number("length");
  le.ct_handle = counter;
  le.uid = admitted_uid();
  le.options = options_of(le_options);
  CALL(PtlLEAppend(ni, (ptl_pt_index_t)number("pt"), &le, value_of(lists, "list"),
                   (void*)(uintptr_t)number("user"), &handle));
}

static void append_match_entry(void) {
  ptl_me_t me;
  ptl_handle_me_t handle;
  memset(&me, 0, sizeof me);
  me.start = memory + number("start");
  me.length = number("length");
  me.ct_handle = counter;
  me.uid = admitted_uid();
  me.options = options_of(me_options);
  me.match_id = peer;
  if (starts_with_word(text_at("source"), "other")) ++me.match_id.phys.pid;
  if (starts_with_word(text_at("source"), "any")) {
    me.match_id.phys.nid = PTL_NID_ANY;
    me.match_id.phys.pid = PTL_PID_ANY;
  }
  me.match_bits = number("bits");
  me.ignore_bits = number("ignore");
  me.min_free = number("min_free");
  CALL(PtlMEAppend(ni, (ptl_pt_index_t)number("pt"), &me, value_of(lists, "list"),
                   (void*)(uintptr_t)number("user"), &handle));
}

// Each operation has a triggered form, with two more arguments.
#define START(name, ...)                                                                     \
  CALL(*text_at("threshold") ? PtlTriggered##name(__VA_ARGS__, trigger, number("threshold")) \
                             : Ptl##name(__VA_ARGS__))

static void operate(const char* verb) {
  static uint64_t operands[ATOMIC_SLOTS];
  static size_t used;
  const size_t slot = used++ % ATOMIC_SLOTS;
  const ptl_size_t at = slot * LARGEST_ATOMIC, local = number("local"), length = number("length"),
                   offset = number("roffset");
  const ptl_pt_index_t table = (ptl_pt_index_t)number("pt");
  const uint64_t bits = number("bits"), header = number("hdr"), value = number("value");
  void* user = (void*)(uintptr_t)number("user");
  const int ack = value_of(acks, "ack"), op = value_of(operations, "op"),
            type = value_of(types, "type");
  for (size_t i = 0; i < LARGEST_ATOMIC; ++i) values[slot][i] = (unsigned char)(value >> i % 8 * 8);
  operands[slot] = number("operand");
  if (starts_with_word(verb, "put")) {
    START(Put, source_md, local, length, ack, peer, table, bits, offset, user, header);
  } else if (starts_with_word(verb, "get")) {
    START(Get, memory_md, local, length, peer, table, bits, offset, user);
  } else if (starts_with_word(verb, "atomic")) {
    START(Atomic, values_md, at, length, ack, peer, table, bits, offset, user, header, op, type);
  } else if (starts_with_word(verb, "fetch_atomic")) {
    START(FetchAtomic, memory_md, local, values_md, at, length, peer, table, bits, offset, user,
          header, op, type);
  } else if (starts_with_word(verb, "swap")) {
    START(Swap, memory_md, local, values_md, at, length, peer, table, bits, offset, user, header,
          &operands[slot], op, type);
  } else {
    printf("> error the agent is from another release\n");
  }
}

static void store(void) {
  const char* digits = text_at("hex");
  for (size_t at = number("offset"); at < MEMORY && strspn(digits, "0123456789abcdef") >= 2;
       ++at, digits += 2) {
    const char pair[] = {digits[0], digits[1], 0};
    (side == 'T' ? memory : source)[at] = (unsigned char)strtoul(pair, NULL, 16);
  }
}

// Some libraries make progress only inside their calls.
static void report_events(ptl_time_t patience) {
  ptl_event_t event;
  unsigned which;
  for (int result; (result = PtlEQPoll(&queue, 1, patience, &event, &which)) != PTL_EQ_EMPTY;
       patience = 0) {
    require(result, "PtlEQPoll");
    printf("> %c event %s %s user=%" PRIuPTR, side, name_of(events, (int)event.type),
           name_of(failures, (int)event.ni_fail_type), (uintptr_t)event.user_ptr);
    if (side == 'T') {
      printf(" bits=%" PRIu64 " rlength=%" PRIu64 " roffset=%" PRIu64 " start=%" PRIuPTR
             " hdr=%" PRIu64,
             matching ? (uint64_t)event.match_bits : 0, (uint64_t)event.rlength,
             (uint64_t)event.remote_offset, (uintptr_t)event.start - (uintptr_t)memory,
             (uint64_t)event.hdr_data);
    } else {
      printf(" offset=%" PRIu64 " list=%s", (uint64_t)event.remote_offset,
             event.ptl_list == PTL_OVERFLOW_LIST ? "overflow" : "priority");
    }
    printf(" mlength=%" PRIu64 "\n", (uint64_t)event.mlength);
  }
}

static void report(void) {
  ptl_ct_event_t counts;
  ptl_sr_value_t status[3];
  report_events(0);
  CALL(PtlCTGet(counter, &counts));
  printf("> %c counter success=%" PRIu64 " failure=%" PRIu64 "\n", side, (uint64_t)counts.success,
         (uint64_t)counts.failure);
  for (int i = 0; i < 3; ++i) CALL(PtlNIStatus(ni, registers[i], &status[i]));
  if (side == 'T') {
    printf("> T status_delta drops=%u perm=%u op=%u\n",
           (unsigned)status[0] - (unsigned)first_status[0],
           (unsigned)status[1] - (unsigned)first_status[1],
           (unsigned)status[2] - (unsigned)first_status[2]);
  }
  CALL(PtlAtomicSync());
  size_t first = 0, end = MEMORY;
  while (first < end && memory[first] == reported[first]) ++first;
  while (first < end && memory[end - 1] == reported[end - 1]) --end;
  if (first < end) printf("> %c memory offset=%zu hex=", side, first);
  for (size_t i = first; i < end; ++i)
    printf("%02x%s", reported[i] = memory[i], i + 1 == end ? "\n" : "");
  printf("> done\n");
  fflush(stdout);
}

static void obey(void) {
  const char* verb = line + 2;
  ptl_pt_index_t table = (ptl_pt_index_t)number("pt");
  ptl_ct_event_t amount;
  memset(&amount, 0, sizeof amount);
  amount.success = number("by");
  if (starts_with_word(verb, "open")) {
    open_interface();
  } else if (starts_with_word(verb, "connect")) {
    peer.phys.nid = (ptl_nid_t)number("nid");
    peer.phys.pid = (ptl_pid_t)number("pid");
  } else if (starts_with_word(verb, "table")) {
    CALL(PtlPTAlloc(ni, strstr(text_at("options"), "FLOWCTRL") ? PTL_PT_FLOWCTRL : 0, queue, table,
                    &table));
  } else if (starts_with_word(verb, "append")) {
    (matching ? append_match_entry : append_list_entry)();
  } else if (starts_with_word(verb, "enable")) {
    CALL(PtlPTEnable(ni, table));
  } else if (starts_with_word(verb, "store")) {
    store();
  } else if (starts_with_word(verb, "trigger_counter")) {
    CALL(PtlCTInc(trigger, amount));
  } else if (starts_with_word(verb, "triggered_increment")) {
    CALL(PtlTriggeredCTInc(counter, amount, trigger, number("threshold")));
  } else if (starts_with_word(verb, "report")) {
    report();
  } else {
    operate(verb + (*text_at("threshold") ? strlen("triggered_") : 0));
  }
}

int main(void) {
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  for (size_t size = 0; size < sizeof line;) {
    if (poll(&input, 1, side ? 0 : -1) <= 0) {
      if (side) report_events(1);
      continue;
    }
    if (read(STDIN_FILENO, &line[size], 1) != 1) break;
    if (line[size++] != '\n') continue;
    line[size - 1] = 0;
    if (size > 3) obey();
    size = 0;
  }
  _exit(0);  // PtlFini can wait for ever on a peer that has gone
}
