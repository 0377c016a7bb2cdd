-- Delete an assistant with its versions. ARGV: its id.
even_if_full()
call('HDEL', 'dh:v2:assistants', ARGV[1])
call('UNLINK', 'dh:v2:assistants:' .. ARGV[1])
