-- Queue a thread whose inbox the upgrade has changed. ARGV: thread.
even_if_full()
wake(ARGV[1])
