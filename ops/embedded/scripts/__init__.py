"""Programs that run in processes of their own, by path. They import nothing of Minutebook's."""
