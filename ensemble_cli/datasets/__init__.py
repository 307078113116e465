"""Generated, shipped, fetched and users' own data, and how rows are split."""
