-- table:NAME   hash of documents. The blobs are keys and values in turn.
function operations.put_documents()
  if not held(p.id, p.fence) then return FENCED end
  for index = FIRST_BLOB, #ARGV, 2 do
    call(p.replace and 'HSET' or 'HSETNX', p.table, ARGV[index], ARGV[index + 1])
  end
end
