"""`make chaos`: runs sessions while injecting faults, and checks from outside that no rule is broken."""
