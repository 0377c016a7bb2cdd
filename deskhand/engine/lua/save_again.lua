-- Have a thread's row written to SQL again, and those of these jobs. ARGV: thread, then the jobs.
even_if_full()
mark_thread_unsaved(ARGV[1])
for i = 2, #ARGV do mark_unsaved(ARGV[1], ARGV[i]) end
