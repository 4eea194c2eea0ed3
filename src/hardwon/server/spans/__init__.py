"""OpenTelemetry spans, kept until they make a run."""
