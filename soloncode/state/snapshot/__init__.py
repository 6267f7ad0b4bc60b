"""What a project held before a run, so that `/rewind` can bring it back. `record.Snapshot` is the way in."""
