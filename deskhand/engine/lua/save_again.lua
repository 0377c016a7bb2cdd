-- Have these jobs saved again, or with none, the thread's own row. ARGV: thread, then the jobs.
even_if_full()
if not ARGV[2] then mark_thread_unsaved(ARGV[1]) end
for i = 2, #ARGV do call('ZADD', 'dh:v2:unsaved', 'NX', now, ARGV[1] .. ' ' .. ARGV[i]) end
