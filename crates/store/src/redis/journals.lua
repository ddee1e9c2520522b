-- search:ID     hash: number, tenant, fleet, status, calls, owner, fence
-- journal:ID, inbox:ID   lists
-- searches:TENANT   ids by number        active:TENANT   ids that are not resting
-- heartbeats, adopters   owners by the end of their life
-- owned:OWNER   its fleet searches       wakes:OWNER     ids to look at
-- orphans       active fleet searches with no owner, by number
-- rested        fleet searches by when they came to rest
local function search_key(id) return 'tiara:search:' .. id end
local function journal_key(id) return 'tiara:journal:' .. id end
local function inbox_key(id) return 'tiara:inbox:' .. id end
local function active_key(tenant) return 'tiara:active:' .. tenant end

local function load(id)
  local f = call('HMGET', search_key(id), 'number', 'tenant', 'fleet', 'calls', 'owner', 'fence')
  return f[1] and {
    id = id, number = tonumber(f[1]), tenant = f[2], fleet = f[3] == '1',
    calls = tonumber(f[4]), owner = f[5], fence = tonumber(f[6]),
  }
end

local function held(id, fence)
  local search = load(id)
  return search and search.owner and search.fence == fence and search
end

local function is_owned(search)
  return search.owner and (tonumber(call('ZSCORE', 'tiara:heartbeats', search.owner)) or 0) > now
end

local function spend(search, calls, cache_hits, images)
  local ledger = 'tiara:ledger:' .. search.tenant
  if calls > 0 then
    call('HINCRBY', search_key(search.id), 'calls', calls)
    call('HINCRBY', ledger, 'calls', calls)
  end
  if cache_hits > 0 then call('HINCRBY', ledger, 'cache_hits', cache_hits) end
  if images > 0 then call('HINCRBY', ledger, 'images', images) end
end

local function add_entries(id)
  for index = FIRST_BLOB + 1, #ARGV do
    call('RPUSH', journal_key(id), ARGV[index])
  end
end

local function wake_owner(search)
  if is_owned(search) then call('SADD', 'tiara:wakes:' .. search.owner, search.id) end
end

local function disown(search)
  if search.owner then
    call('SREM', 'tiara:owned:' .. search.owner, search.id)
    call('HDEL', search_key(search.id), 'owner')
  end
end

local function activate(search)
  call('SADD', active_key(search.tenant), search.id)
  call('ZREM', 'tiara:rested', search.id)
end

local function offer(search)
  if search.fleet then call('ZADD', 'tiara:orphans', search.number, search.id) end
end

local function take(search, owner)
  wake_owner(search)
  disown(search)
  activate(search)
  call('ZREM', 'tiara:orphans', search.id)
  if search.fleet then call('SADD', 'tiara:owned:' .. owner, search.id) end
  -- From the clock, so that a fence which a failover forgot is not given out again.
  local fence = math.max(search.fence + 1, now)
  call('HSET', search_key(search.id), 'owner', owner, 'fence', fence)
  return fence
end

local function record(id)
  local search = load(id)
  return search and {
    id, search.number, search.tenant, call('HGET', search_key(id), 'status'), search.calls,
    call('LLEN', journal_key(id)), call('LLEN', inbox_key(id)),
    call('SISMEMBER', active_key(search.tenant), id), is_owned(search) and 1 or 0,
  }
end

function operations.create()
  if load(p.id) then return { 'exists', 0 } end
  if call('SCARD', active_key(p.tenant)) >= p.max_active then return { 'full', 0 } end
  local number = call('HINCRBY', 'tiara:meta', 'searches', 1)
  call('HSET', search_key(p.id), 'number', number, 'tenant', p.tenant, 'fleet', p.fleet and 1 or 0,
    'status', ARGV[FIRST_BLOB], 'calls', 0, 'fence', 0)
  add_entries(p.id)
  call('ZADD', 'tiara:searches:' .. p.tenant, number, p.id)
  local search = load(p.id)
  activate(search)
  offer(search)
  return { 'admitted', 0 }
end

function operations.record()
  return record(p.id)
end

function operations.records()
  local records = {}
  local ids = call('ZREVRANGEBYSCORE', 'tiara:searches:' .. p.tenant, p.below, '-inf', 'LIMIT', 0, p.count)
  for index, id in ipairs(ids) do records[index] = record(id) end
  return records
end

local function delete(id)
  local search = load(id)
  if not search then return end
  wake_owner(search)
  disown(search)
  call('SREM', active_key(search.tenant), id)
  for _, index in ipairs({ 'tiara:orphans', 'tiara:rested', 'tiara:searches:' .. search.tenant }) do
    call('ZREM', index, id)
  end
  call('UNLINK', search_key(id), journal_key(id), inbox_key(id))
end

function operations.delete()
  delete(p.id)
end

function operations.append()
  local search = held(p.id, p.fence)
  if not search then return FENCED end
  local length = call('LLEN', journal_key(p.id))
  if length == p.offset then
    add_entries(p.id)
    spend(search, p.usage.calls, p.usage.cache_hits, p.usage.images)
  elseif length ~= p.offset + #ARGV - FIRST_BLOB then
    return FENCED
  end
  -- A repeat writes too, so that the wait for replicas that follows covers the first attempt.
  call('HSET', search_key(p.id), 'status', ARGV[FIRST_BLOB])
end

function operations.send()
  local search = load(p.id)
  if not search then return { 'missing', 0 } end
  local active = active_key(search.tenant)
  if call('SISMEMBER', active, p.id) == 0 then
    if call('SCARD', active) >= p.max_active then return { 'full', 0 } end
    activate(search)
    offer(search)
  end
  wake_owner(search)
  return { 'admitted', call('RPUSH', inbox_key(p.id), ARGV[FIRST_BLOB]) }
end

function operations.inbox()
  return held(p.id, p.fence) and call('LRANGE', inbox_key(p.id), p.from, -1) or FENCED
end

function operations.claim()
  local search = load(p.id)
  return search and (p.steal or not is_owned(search)) and take(search, p.owner)
end

function operations.release()
  local search = held(p.id, p.fence)
  if not search then return FENCED end
  if given(p.messages_read) then
    if p.messages_read < call('LLEN', inbox_key(p.id)) then return 0 end
    call('SREM', active_key(search.tenant), p.id)
    if search.fleet then call('ZADD', 'tiara:rested', now, p.id) end
  else
    offer(search)
  end
  disown(search)
  return 1
end

local function release_all(owner)
  for _, id in ipairs(call('SMEMBERS', 'tiara:owned:' .. owner)) do
    local search = load(id)
    disown(search)
    offer(search)
  end
  call('ZREM', 'tiara:heartbeats', owner)
  call('ZREM', 'tiara:adopters', owner)
  call('DEL', 'tiara:wakes:' .. owner)
end

local function adopt_share(owner)
  local adopted, total = {}, call('ZCARD', 'tiara:orphans')
  if total == 0 then return adopted end
  local adopters = call('ZRANGE', 'tiara:adopters', 0, -1)
  for _, adopter in ipairs(adopters) do total = total + call('SCARD', 'tiara:owned:' .. adopter) end
  local room = math.ceil(total / math.max(#adopters, 1)) - call('SCARD', 'tiara:owned:' .. owner)
  if room > 0 then
    for index, id in ipairs(call('ZRANGE', 'tiara:orphans', 0, room - 1)) do
      adopted[index] = { id, take(load(id), owner) }
    end
  end
  return adopted
end

function operations.heartbeat()
  local lapsed = call('ZADD', 'tiara:heartbeats', now + p.ttl, p.owner)
  if p.adopt then
    call('ZADD', 'tiara:adopters', now + p.ttl, p.owner)
  else
    call('ZREM', 'tiara:adopters', p.owner)
  end
  for _, owner in ipairs(call('ZRANGEBYSCORE', 'tiara:heartbeats', '-inf', now)) do release_all(owner) end
  local wakes = 'tiara:wakes:' .. p.owner
  local woken = call('SMEMBERS', wakes)
  call('DEL', wakes)
  return { p.adopt and adopt_share(p.owner) or {}, woken, lapsed }
end

function operations.leases()
  local leases = {}
  for index, id in ipairs(call('SMEMBERS', 'tiara:owned:' .. p.owner)) do leases[index] = { id, load(id).fence } end
  return leases
end

function operations.expire()
  local ids = call('ZRANGEBYSCORE', 'tiara:rested', '-inf', now - p.age, 'LIMIT', 0, p.count)
  for _, id in ipairs(ids) do delete(id) end
  return #ids
end

function operations.usage()
  local f = call('HMGET', 'tiara:ledger:' .. p.tenant, 'calls', 'cache_hits', 'images')
  return { f[1] or 0, f[2] or 0, f[3] or 0, call('SCARD', active_key(p.tenant)) }
end

function operations.clear_usage()
  call('DEL', 'tiara:ledger:' .. p.tenant)
end
