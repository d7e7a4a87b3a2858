"""Files on a disk or an object store, and the stages that write them."""
