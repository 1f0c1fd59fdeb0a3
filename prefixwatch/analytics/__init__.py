"""From stored facts to verdicts, and from verdicts to metrics."""
