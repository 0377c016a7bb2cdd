-- End a thread's hand-off, since its ticket is resolved. ARGV: thread, ticket.
even_if_full()
end_hand_off(ARGV[1], ARGV[2])
