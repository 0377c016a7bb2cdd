-- Mark threads that SQL has as archived, or unmark those that it is to lose. ARGV: 'set', 'expire' or 'forget', then a
-- JSON list with each thread's id, mark, profile and keys' digests. Only 'forget' touches a thread that is live.
-- Returns the live ones.
-- include _moving.lua
local action, live = ARGV[1], {}
even_if_full()
for _, each in ipairs(cjson.decode(ARGV[2])) do
  local thread, mark, profile, keys = unpack(each)
  if action ~= 'forget' and call('EXISTS', thread_key(thread)) == 1 then
    table.insert(live, thread)
  elseif action == 'set' then
    set_mark(thread, mark, profile)
    for _, digest in ipairs(keys) do mark_key(digest) end
  else
    call('HDEL', mark_place(thread))
    call('UNLINK', thread_key(thread, 'parts'))
    for _, digest in ipairs(keys) do call('HDEL', key_place(digest)) end
  end
end
return live
