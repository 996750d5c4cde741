-- A wrk script that posts each line of a file in turn, and prints what came back as JSON.
-- wrk -t1 -s requests.lua URL -- BODIES [statuses]
local prepared, at, threads = {}, 0, {}
statuses = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for body in io.lines(args[1]) do
    table.insert(prepared, wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body))
  end
  -- Reading responses in Lua costs wrk time that the server could use.
  if not args[2] then response = nil end
end

function request()
  at = at % #prepared + 1
  return prepared[at]
end

function response(status)
  statuses[status] = (statuses[status] or 0) + 1
end

function done(summary, latency)
  local refused, e = 0, summary.errors
  for _, thread in ipairs(threads) do
    local seen = thread:get("statuses")
    refused = refused + (seen[429] or 0) + (seen[503] or 0)
  end
  print(string.format(
    '{"seconds":%f,"answered":%d,"refused":%d,"lost":%d,"median_us":%d,"p99_us":%d}',
    summary.duration / 1e6, summary.requests - e.status, refused,
    e.status - refused + e.connect + e.read + e.write + e.timeout, latency:percentile(50), latency:percentile(99)))
end
