"""What live runs and evaluations share: the spending limit, the journal, the client and retries."""
