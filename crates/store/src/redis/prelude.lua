-- Arguments: the operation, the epoch that the caller last saw, the format version, JSON parameters, then blobs.
-- Times are milliseconds since 1970.
local call = redis.call
local FIRST_BLOB = 5
local FENCED = {}
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local p = cjson.decode(ARGV[4])
local operations = {}

local function given(value)
  return value ~= nil and value ~= cjson.null
end

function operations.format()
  return tonumber(call('HGET', 'tiara:meta', 'format'))
end

local function dispatch()
  local known, epoch = ARGV[2], call('HGET', 'tiara:meta', 'epoch')
  if not epoch then
    epoch = clock[1] .. '.' .. clock[2]
    call('HSET', 'tiara:meta', 'epoch', epoch, 'format', ARGV[3])
  end
  -- Whoever remembers other data is the witness that it was lost, and with it the permits.
  if known ~= '' and known ~= epoch and call('HSETNX', 'tiara:meta', 'lost:' .. known, 1) == 1 then
    call('HSET', 'tiara:meta', 'lost', now)
  end
  local reply = operations[ARGV[1]]()
  if reply == FENCED then
    return redis.error_reply('FENCED the lease is void')
  end
  return { epoch, reply or false }
end
