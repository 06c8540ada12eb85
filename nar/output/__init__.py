"""Where results for many pictures go: lines, CSV, sidecar files."""
