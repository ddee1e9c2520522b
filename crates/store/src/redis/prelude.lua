-- Arguments: the operation, the epoch that the caller last saw, its format version, its time or '' for Redis's own,
-- how often to note the time, JSON parameters, then blobs. Times are milliseconds since 1970.
local call = redis.call
local FIRST_BLOB = 7
local FENCED = {}
local p = cjson.decode(ARGV[6])
local operations = {}
-- By the format version that each starts from.
local migrations = {}
local now

local function given(value)
  return value ~= nil and value ~= cjson.null
end

function operations.format()
  return tonumber(call('HGET', 'tiara:meta', 'format'))
end

-- The store's time never goes back: see clock.rs.
local function store_time(machine, latest, ahead)
  local time = math.max(latest, machine + ahead)
  if time >= latest + ARGV[5] or time > machine + ahead then
    -- A Redis that is full can still be read.
    redis.pcall('HSET', 'tiara:meta', 'latest', time, 'ahead', time - machine)
  end
  return time
end

local function dispatch()
  local known, wanted, clock = ARGV[2], tonumber(ARGV[3]), call('TIME')
  local meta = call('HMGET', 'tiara:meta', 'epoch', 'format', 'latest', 'ahead')
  local epoch, format = meta[1], tonumber(meta[2])
  if not epoch then
    epoch, format = clock[1] .. '.' .. clock[2], 1
    call('HSET', 'tiara:meta', 'epoch', epoch, 'format', format)
  end
  if format > wanted then
    if ARGV[1] == 'format' then return { epoch, format } end
    return redis.error_reply('UPGRADED a later Tiara has taken the store over')
  end
  local machine = tonumber(ARGV[4]) or clock[1] * 1000 + math.floor(clock[2] / 1000)
  now = store_time(machine, tonumber(meta[3]) or 0, tonumber(meta[4]) or 0)
  for from = format, wanted - 1 do
    migrations[from]()
    call('HSET', 'tiara:meta', 'format', from + 1)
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
