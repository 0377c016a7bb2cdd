-- Remove a `key`'s mark that no archived thread stands behind, as after a restored backup.
-- ARGV: the key's digest, then the threads on which SQL has it.
-- include _dropping.lua
even_if_full()
drop_leftovers()
for i = 2, #ARGV do
  if mark_of(ARGV[i]) then return end
end
call('HDEL', key_place(ARGV[1]))
