"""Reading and writing files safely, on a disk or in a bucket."""
