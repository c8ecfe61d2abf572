---
dependencies:
  - profiler_common
