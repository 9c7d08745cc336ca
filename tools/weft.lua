-- SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
--
-- A Wireshark dissector for Weft's own packets, which Documentation/wire.md and fabric.md describe.
-- It stands in front of Wireshark's InfiniBand dissector, and passes every standard packet on.

local weft = Proto("weft", "Weft")
local infiniband = Proto("weft_ib", "Weft InfiniBand")
local shim = Proto("weft_shim", "Weft InfiniBand over UDP")

local ROCE_PORT, HELLO_PORT, MEMBER_PORT, SWITCH_PORT = 4791, 4792, 4793, 4794
local BTH_SIZE, DETH_SIZE, GRH_SIZE, ICRC_SIZE, LRH_SIZE, VCRC_SIZE = 12, 8, 40, 4, 8, 2
local HELLO_SIZE, MAD_SIZE, SHIM_SIZE = 20, 256, 12
local UD_SEND, REPORT, POLL = 0x64, 0xc0, 0xc1
local HELLO_MAGIC, MAD_FIRST_WORD, MAD_OUI, SHIM_VERSION = 0x57454654, 0x014f0103, 0x025746, 2
local OFFER, ANSWER, GSI_QPN = 1, 2, 1
local ERF_INFINIBAND = 21
local PSNS = 0x1000000

local fields = {
	hello = ProtoField.uint8("weft.hello", "Hello", base.DEC,
		{ [OFFER] = "Offer", [ANSWER] = "Answer" }),
	features = ProtoField.uint32("weft.hello.features", "Features", base.HEX),
	sack = ProtoField.bool("weft.hello.sack", "SACK and ECN", 32, nil, 0x1),
	offers_fixed_id = ProtoField.bool("weft.hello.fixed_id", "Fixed ID and IP fragments", 32, nil, 0x2),
	source_qp = ProtoField.uint32("weft.hello.source_qp", "Sender's QP", base.HEX),
	hello_dest_qp = ProtoField.uint32("weft.hello.dest_qp", "Receiver's QP", base.HEX),
	echo_source = ProtoField.ipv6("weft.echo.source", "The query's source"),
	echo_dest = ProtoField.ipv6("weft.echo.dest", "The query's destination"),
	echo_port = ProtoField.uint16("weft.echo.source_port", "The query's source port"),

	fixed_id = ProtoField.bool("weft.fixed_id", "The ICRC is that of the IPv4 ID 0", 8, nil, 0x1),
	opcode = ProtoField.uint8("weft.opcode", "Opcode", base.HEX,
		{ [REPORT] = "SACK report", [POLL] = "SACK poll" }),
	pkey = ProtoField.uint16("weft.pkey", "Partition key", base.HEX),
	dest_qp = ProtoField.uint24("weft.dest_qp", "Destination QP", base.HEX),
	icrc = ProtoField.uint32("weft.icrc", "Invariant CRC", base.HEX),
	dlid = ProtoField.uint16("weft.dlid", "Destination LID"),
	slid = ProtoField.uint16("weft.slid", "Source LID"),

	expected_psn = ProtoField.uint24("weft.report.expected_psn", "Next PSN expected"),
	marks = ProtoField.uint32("weft.report.marks", "Requests with a congestion mark"),
	duplicates = ProtoField.uint16("weft.report.duplicates", "Packets that came twice"),
	latest_poll = ProtoField.uint16("weft.report.poll", "Latest poll"),
	range = ProtoField.none("weft.report.range", "Received out of order"),
	first_psn = ProtoField.uint24("weft.report.first_psn", "First PSN"),
	last_psn = ProtoField.uint24("weft.report.last_psn", "Last PSN"),
	next_psn = ProtoField.uint24("weft.poll.next_psn", "Next PSN to be sent"),
	poll = ProtoField.uint16("weft.poll.number", "Poll"),
}
weft.fields = fields

local shim_fields = {
	version = ProtoField.uint8("weft_shim.version", "Version"),
	flags = ProtoField.uint8("weft_shim.flags", "Flags", base.HEX),
	slot = ProtoField.uint16("weft_shim.slot", "Slot"),
	token = ProtoField.uint64("weft_shim.token", "Token", base.HEX),
}
shim.fields = shim_fields

local bad_length = ProtoExpert.new("weft.bad_length", "The packet has an impossible length",
	expert.group.MALFORMED, expert.severity.ERROR)
weft.experts = { bad_length }

local udp_ports = DissectorTable.get("udp.port")
local stock_roce = udp_ports:get_dissector(ROCE_PORT)
local stock_infiniband = Dissector.get("infiniband")

-- The call fails for a packet that is malformed, but has marked it so by then.
local function pass_on(dissector, tvb, pinfo, tree)
	pcall(dissector.call, dissector, tvb, pinfo, tree)
end

local function summarise(pinfo, item, text)
	pinfo.cols.protocol = "Weft"
	pinfo.cols.info = text
	item:append_text(", " .. text)
end

local function is_hello(bytes)
	return bytes:len() >= HELLO_SIZE and bytes(0, 4):uint() == HELLO_MAGIC
end

-- Only a MAD has room for an `echo`.
local function dissect_hello(bytes, pinfo, tree, echo)
	local item = tree:add(weft, bytes(0, HELLO_SIZE))
	local kind, source, dest = bytes(4, 1):uint(), bytes(12, 4):uint(), bytes(16, 4):uint()
	local name = kind == OFFER and "Hello offer" or kind == ANSWER and "Hello answer" or "Hello"

	item:add(fields.hello, bytes(4, 1))
	local features = item:add(fields.features, bytes(8, 4))
	features:add(fields.sack, bytes(8, 4))
	features:add(fields.offers_fixed_id, bytes(8, 4))
	item:add(fields.source_qp, bytes(12, 4))
	item:add(fields.hello_dest_qp, bytes(16, 4))

	if kind == OFFER and dest == GSI_QPN then
		name = "Hello query"
	elseif kind == ANSWER and source == GSI_QPN and echo then
		item:add(fields.echo_source, echo(0, 16))
		item:add(fields.echo_dest, echo(16, 16))
		item:add(fields.echo_port, echo(32, 2))
	end
	summarise(pinfo, item, string.format("%s QP=0x%06x to QP=0x%06x", name, source, dest))
end

local function dissect_hello_mad(packet, pinfo, tree)
	if packet:len() ~= BTH_SIZE + DETH_SIZE + MAD_SIZE + ICRC_SIZE or
		packet(0, 1):uint() ~= UD_SEND or packet(5, 3):uint() ~= GSI_QPN then
		return
	end

	local mad = packet(BTH_SIZE + DETH_SIZE, MAD_SIZE)
	if mad(0, 4):uint() == MAD_FIRST_WORD and mad(37, 3):uint() == MAD_OUI and is_hello(mad(40)) then
		dissect_hello(mad(40), pinfo, tree, mad(40 + HELLO_SIZE))
	end
end

-- These two return their summaries, or nil if the length is wrong.
local function dissect_report(psn, body, item)
	if body:len() < 8 or body:len() % 4 ~= 0 then
		return nil
	end

	local text = string.format("expects PSN %d", psn:uint())
	item:add(fields.expected_psn, psn)
	item:add(fields.marks, body(0, 4))
	item:add(fields.duplicates, body(4, 2))
	item:add(fields.latest_poll, body(6, 2))
	for offset = 8, body:len() - 4, 4 do
		local first = (psn:uint() + body(offset, 2):uint()) % PSNS
		local last = (psn:uint() + body(offset + 2, 2):uint() - 1) % PSNS
		local range = item:add(fields.range, body(offset, 4))

		range:append_text(string.format(": %d-%d", first, last))
		range:add(fields.first_psn, body(offset, 2), first)
		range:add(fields.last_psn, body(offset + 2, 2), last)
		text = string.format("%s%s %d-%d", text, offset == 8 and ", has" or "", first, last)
	end
	return text
end

local function dissect_poll(psn, body, item)
	if body:len() ~= 4 then
		return nil
	end

	item:add(fields.next_psn, psn)
	item:add(fields.poll, body(2, 2))
	return string.format("number %d, next PSN %d", body(2, 2):uint(), psn:uint())
end

-- Wireshark would take these opcodes for another manufacturer's.
local sack_packets = {
	[REPORT] = { name = "SACK report", dissect = dissect_report },
	[POLL] = { name = "SACK poll", dissect = dissect_poll },
}

local function is_sack_packet(packet)
	return packet:len() > BTH_SIZE + ICRC_SIZE and sack_packets[packet(0, 1):uint()] ~= nil
end

local function dissect_sack_packet(packet, pinfo, item)
	local kind = sack_packets[packet(0, 1):uint()]

	item:add(fields.opcode, packet(0, 1))
	item:add(fields.pkey, packet(2, 2))
	item:add(fields.dest_qp, packet(5, 3))
	item:add(fields.fixed_id, packet(8, 1))
	local text = kind.dissect(packet(9, 3), packet(BTH_SIZE, packet:len() - BTH_SIZE - ICRC_SIZE), item)
	item:add(fields.icrc, packet(packet:len() - ICRC_SIZE))
	if not text then
		item:add_proto_expert_info(bad_length)
	end
	summarise(pinfo, item,
		string.format("%s QP=0x%06x %s", kind.name, packet(5, 3):uint(), text or "[bad length]"))
end

local function dissect_roce(tvb, pinfo, tree)
	if tvb:len() == tvb:reported_len() and is_sack_packet(tvb()) then
		return dissect_sack_packet(tvb(), pinfo, tree:add(weft, tvb()))
	end

	pass_on(stock_roce, tvb, pinfo, tree)
	if tvb:len() >= BTH_SIZE and tvb(8, 1):uint() % 2 == 1 then
		tree:add(weft, tvb(8, 1)):add(fields.fixed_id, tvb(8, 1))
	end
	dissect_hello_mad(tvb(), pinfo, tree)
end

-- From the LRH to the VCRC. InfiniBand has no hello.
local function dissect_infiniband(tvb, pinfo, tree)
	local has_grh = tvb:len() > LRH_SIZE and tvb(1, 1):uint() % 4 == 3
	local start = LRH_SIZE + (has_grh and GRH_SIZE or 0)
	local size = tvb:len() - start - VCRC_SIZE

	if size <= 0 or tvb:len() < tvb:reported_len() or not is_sack_packet(tvb(start, size)) then
		pass_on(stock_infiniband, tvb, pinfo, tree)
		return
	end

	local item = tree:add(weft, tvb())
	item:add(fields.dlid, tvb(2, 2))
	item:add(fields.slid, tvb(6, 2))
	pinfo.cols.src = "LID: " .. tvb(6, 2):uint()
	pinfo.cols.dst = "LID: " .. tvb(2, 2):uint()
	dissect_sack_packet(tvb(start, size), pinfo, item)
end

function infiniband.dissector(tvb, pinfo, tree)
	dissect_infiniband(tvb, pinfo, tree)
	return tvb:len()
end

function weft.dissector(tvb, pinfo, tree)
	if pinfo.match_uint ~= HELLO_PORT then
		dissect_roce(tvb, pinfo, tree)
	elseif is_hello(tvb()) then
		dissect_hello(tvb(), pinfo, tree)
	else
		return 0
	end
	return tvb:len()
end

-- tcpdump may see a whole batch as one datagram.
function shim.dissector(tvb, pinfo, tree)
	local offset = 0

	while tvb:len() - offset >= SHIM_SIZE + LRH_SIZE and tvb(offset, 1):uint() == SHIM_VERSION do
		local start = offset + SHIM_SIZE
		local size = math.min(tvb(start + 4, 2):uint() % 2048 * 4 + VCRC_SIZE, tvb:len() - start)
		local item = tree:add(shim, tvb(offset, SHIM_SIZE))

		item:add(shim_fields.version, tvb(offset, 1))
		item:add(shim_fields.flags, tvb(offset + 1, 1))
		item:add(shim_fields.slot, tvb(offset + 2, 2))
		item:add(shim_fields.token, tvb(offset + 4, 8))
		dissect_infiniband(tvb(start, size):tvb(), pinfo, tree)
		offset = start + size
	end
	return offset
end

udp_ports:add(ROCE_PORT, weft)
udp_ports:add(HELLO_PORT, weft)
udp_ports:add(MEMBER_PORT, shim)
udp_ports:add(SWITCH_PORT, shim)
DissectorTable.get("erf.types.type"):add(ERF_INFINIBAND, infiniband)
