//! Hardware counters: real drivers over a no-op device, and a driver double.
