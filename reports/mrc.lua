-- A Wireshark dissector for OCP's Multipath Reliable Connection 1.0.
-- Copy it to Wireshark's folder of Lua plugins, or give "-X lua_script:mrc.lua".

local mrc = Proto("mrc", "Multipath Reliable Connection")

local opcodes = {
  [0xc6] = "WRITE First", [0xc7] = "WRITE Middle", [0xc8] = "WRITE Last",
  [0xc9] = "WRITE Last with Immediate", [0xca] = "WRITE Only", [0xcb] = "WRITE Only with Immediate",
  [0xd1] = "ACK", [0xd8] = "Endpoint request", [0xd9] = "Endpoint response", [0xdc] = "SACK",
  [0xdd] = "NACK", [0xde] = "Probe",
}
local reasons = {
  [0x01] = "trimmed", [0x02] = "trimmed at the last hop", [0x06] = "no bitmap", [0x07] = "no buffer",
  [0x0a] = "no resource", [0x0b] = "beyond the window", [0x19] = "unexpected event",
}
local marks = { [0] = "none", "skip once", "always skip" }
local operations = { [0] = "port status", "EV probe" }

local fields = {}
local function declare(name, label, kind, display, names, mask)
  fields[name] = ProtoField[kind]("mrc." .. name, label, display, names, mask)
end
local DEC, HEX = base.DEC, base.HEX
declare("opcode", "Opcode", "uint8", HEX, opcodes)
declare("solicited", "Solicited event", "uint8", DEC, nil, 0x80)
declare("pad", "Pad count", "uint8", DEC, nil, 0x30)
declare("version", "Version", "uint8", DEC, nil, 0x0f)
declare("pkey", "Partition key", "uint16", HEX)
declare("qp", "Destination queue pair", "uint24", HEX)
declare("ar", "Acknowledge request", "uint8", DEC, nil, 0x80)
declare("rtx", "Retransmission", "uint8", DEC, nil, 0x20)
declare("ts", "Timestamp header", "uint8", DEC, nil, 0x10)
declare("psn", "PSN", "uint24", DEC)
declare("rqmsn", "Receive queue MSN", "uint16", DEC)
declare("msn", "MSN", "uint24", DEC)
declare("timestamp", "Timestamp", "uint16", DEC)
declare("tsr", "Private time unit", "uint8", DEC, nil, 0x80)
declare("ftype", "Timestamp type", "uint8", DEC, nil, 0x0f)
declare("va", "Virtual address", "uint64", HEX)
declare("rkey", "Remote key", "uint32", HEX)
declare("length", "DMA length", "uint32", DEC)
declare("immediate", "Immediate data", "uint32", HEX)
declare("syndrome", "Syndrome", "uint8", HEX)
declare("mark", "Path mark", "uint8", DEC, marks, 0x60)
declare("pr", "Answers a probe", "uint8", DEC, nil, 0x02)
declare("ack_psn_offset", "Trigger's offset, or probe id", "int16", DEC)
declare("entropy", "Entropy", "uint32", HEX)
declare("spdcid", "Source id", "uint16", HEX)
declare("dpdcid", "Destination id", "uint16", HEX)
declare("cack_psn", "Cumulative PSN", "uint24", DEC)
declare("cc_type", "Congestion control type", "uint8", DEC, nil, 0xf0)
declare("mpr", "Maximum PSN range", "uint8", DEC)
declare("sack_offset", "Bitmap's offset", "int16", DEC)
declare("bitmap", "Bitmap", "uint64", HEX)
declare("ooo_count", "Out of order", "uint16", DEC, nil, 0x7fff)
declare("restore_cwnd", "Restore the window", "uint8", DEC, nil, 0x80)
declare("rcv_cwnd_pen", "Window penalty", "uint8", DEC, nil, 0x7f)
declare("rcvd_bytes", "Received, in units of 256 bytes", "uint24", DEC)
declare("reason", "Reason", "uint8", HEX, reasons)
declare("vendor_info", "Vendor's information", "uint8", HEX)
declare("nack_psn", "PSN refused", "uint24", DEC)
declare("probe_id", "Probe id", "uint16", DEC)
declare("op", "Operation", "uint8", DEC, operations, 0x03)
declare("response_op", "Operation", "uint8", DEC, operations, 0x0c)
declare("port_mask", "Port mask", "uint32", HEX)
declare("icrc", "Invariant CRC", "uint32", HEX)
fields.payload = ProtoField.bytes("mrc.payload", "Payload")
mrc.fields = fields

local cut = ProtoExpert.new("mrc.cut", "Trimmed, or cut by the capture", expert.group.UNDECODED,
                            expert.severity.NOTE)
mrc.experts = { cut }

-- A header has a title, a size, and for each field its name, offset and size.
local BTH = { "Base transport header", 12, {
  { "opcode", 0, 1 }, { "solicited", 1, 1 }, { "pad", 1, 1 }, { "version", 1, 1 }, { "pkey", 2, 2 },
  { "qp", 5, 3 }, { "ar", 8, 1 }, { "rtx", 8, 1 }, { "ts", 8, 1 }, { "psn", 9, 3 } } }
local METH = { "METH", 4, { { "rqmsn", 0, 2 }, { "msn", 2, 2 } } }
local TSETH = { "TSETH", 4, { { "timestamp", 0, 2 }, { "tsr", 2, 1 }, { "ftype", 3, 1 } } }
local RETH = { "RETH", 16, { { "va", 0, 8 }, { "rkey", 8, 4 }, { "length", 12, 4 } } }
local IMMEDIATE = { "ImmDt", 4, { { "immediate", 0, 4 } } }
local control = {
  [0xd1] = { "AETH", 4, { { "syndrome", 0, 1 }, { "msn", 1, 3 } } },
  [0xd8] = { "ERTH", 16, { { "op", 1, 1 }, { "vendor_info", 3, 1 }, { "port_mask", 4, 4 },
    { "timestamp", 12, 2 }, { "tsr", 14, 1 }, { "ftype", 15, 1 } } },
  [0xd9] = { "EETH", 36, { { "response_op", 1, 1 }, { "timestamp", 28, 2 } } },
  [0xdc] = { "SETH", 36, { { "mark", 1, 1 }, { "pr", 1, 1 }, { "ack_psn_offset", 2, 2 },
    { "entropy", 4, 4 }, { "spdcid", 8, 2 }, { "dpdcid", 10, 2 }, { "cack_psn", 13, 3 },
    { "cc_type", 16, 1 }, { "mpr", 17, 1 }, { "sack_offset", 18, 2 }, { "bitmap", 20, 8 },
    { "timestamp", 28, 2 }, { "ooo_count", 30, 2 }, { "restore_cwnd", 32, 1 },
    { "rcv_cwnd_pen", 32, 1 }, { "rcvd_bytes", 33, 3 } } },
  [0xdd] = { "NETH", 20, { { "reason", 2, 1 }, { "vendor_info", 3, 1 }, { "entropy", 4, 4 },
    { "spdcid", 8, 2 }, { "dpdcid", 10, 2 }, { "nack_psn", 13, 3 }, { "cc_type", 16, 1 },
    { "timestamp", 18, 2 } } },
  [0xde] = { "PETH", 16, { { "vendor_info", 3, 1 }, { "probe_id", 4, 2 }, { "spdcid", 8, 2 },
    { "dpdcid", 10, 2 }, { "timestamp", 12, 2 }, { "tsr", 14, 1 }, { "ftype", 15, 1 } } },
}

local function headers_of(bytes, opcode)
  if control[opcode] or not opcodes[opcode] then return { BTH, control[opcode] } end
  local headers = { BTH, METH }
  if bytes(8, 1):bitfield(3) == 1 then table.insert(headers, TSETH) end
  table.insert(headers, RETH)
  if opcode == 0xc9 or opcode == 0xcb then table.insert(headers, IMMEDIATE) end
  return headers
end

local function summary_of(bytes, opcode)
  local text = string.format("%s QP=0x%06x ", opcodes[opcode] or "Reserved opcode", bytes(5, 3):uint())
  if opcode == 0xdc and bytes:len() >= 28 then return text .. "cack=" .. bytes(25, 3):uint() end
  if opcode == 0xdd and bytes:len() >= 28 then
    local reason = bytes(14, 1):uint()
    return text .. "PSN=" .. bytes(25, 3):uint() .. " (" .. (reasons[reason] or reason) .. ")"
  end
  return text .. "PSN=" .. bytes(9, 3):uint() .. (bytes(8, 1):bitfield(2) == 1 and " [rtx]" or "")
end

-- Returns where the headers end, or nothing if the packet ends first.
local function add_headers(tree, bytes, opcode)
  local at = 0
  for _, header in ipairs(headers_of(bytes, opcode)) do
    if at + header[2] > bytes:len() then return nil end
    local branch = tree:add(bytes(at, header[2]), header[1])
    for _, field in ipairs(header[3]) do branch:add(fields[field[1]], bytes(at + field[2], field[3])) end
    at = at + header[2]
  end
  return at
end

-- A switch leaves the UDP length of what it trims. A NACK states that of the packet it answers.
local udp_length = Field.new("udp.length")
local function is_trimmed(opcode, size)
  local lengths = { udp_length() }
  return opcode < 0xd0 and #lengths > 0 and lengths[#lengths].value > size + 8
end

local ports = DissectorTable.get("udp.port")
local roce = ports:get_dissector(4791)

function mrc.dissector(bytes, info, root)
  if bytes:len() < 12 or bytes(0, 1):bitfield(0, 3) ~= 6 then
    if not roce or info.dst_port ~= 4791 then return 0 end
    pcall(roce.call, roce, bytes, info, root)  -- it marks a malformed packet itself, and then throws
    return bytes:len()
  end
  local opcode = bytes(0, 1):uint()
  info.cols.protocol = "MRC"
  info.cols.info = summary_of(bytes, opcode)
  local tree = root:add(mrc, bytes())
  local at, size = add_headers(tree, bytes, opcode), bytes:len()
  if not at or at + 4 > size or size < bytes:reported_len() or is_trimmed(opcode, size) then
    tree:add_proto_expert_info(cut)
    return size
  end
  local payload = size - 4 - at - bytes(1, 1):bitfield(2, 2)
  if payload > 0 then tree:add(fields.payload, bytes(at, payload)) end
  tree:add(fields.icrc, bytes(size - 4, 4))
  return size
end

-- The specification gives both ports.
ports:add(4791, mrc)
ports:add(4971, mrc)
