-- Have a thread's row in SQL written again. ARGV: thread.
even_if_full()
mark_thread_unsaved(ARGV[1])
