-- Makes each of wrk's requests a distinct message.
-- Arguments: a template file, the run's number, the first id, the Connection header, and for retransmissions how many held advices to go round.
local pieces, run, first, held, sent = {}, 0, 0, nil, 0
local head

function init(args)
  local template = assert(io.open(args[1])):read("*a")
  for text, name in (template .. "{end}"):gmatch("(.-){(%a+)}") do pieces[#pieces + 1] = { text, name } end
  run, first, held = tonumber(args[2]), tonumber(args[3]), tonumber(args[5])
  head = "POST /nexo HTTP/1.1\r\nHost: bench\r\nContent-Type: application/xml\r\nConnection: " .. args[4] ..
    "\r\nX-Kind: " .. (template:find("AuthstnReq") and "Authstn" or "CmpltnAdvc") .. "\r\nX-Exchange: "
end

-- Transactions are dated as if a hundred took place each second.
local function date(n) return os.date("!%Y-%m-%dT%H:%M:%S", 1798761600 + math.floor(n / 100) % 31536000) end

function request()
  sent = sent + 1
  local id = first + (held and sent % held + 2 or sent)
  local values = { id = string.format("%d", id), time = date(id) .. "Z", counter = "", ["end"] = "" }
  values.created = string.format("%s.%03d%06dZ", os.date("!%Y-%m-%dT%H:%M:%S"), run % 1000, sent)
  if held then values.counter = "<ReTrnsmssnCntr>" .. (math.floor(sent / held) % 5 + 1) .. "</ReTrnsmssnCntr>" end
  local parts = {}
  for index, piece in ipairs(pieces) do parts[index] = piece[1] .. values[piece[2]] end
  local body = table.concat(parts)
  return head .. values.id .. "\r\nContent-Length: " .. #body .. "\r\n\r\n" .. body
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  io.write(string.format('{"requests":%d,"seconds":%f,"failed":%d}\n', summary.requests, summary.duration / 1e6, failed))
end
