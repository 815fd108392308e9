-- Steps are written far more often than read, and their messages arrive compressed:
-- keep a step in its page if it fits, and do not compress it again.

-- +goose Up
ALTER TABLE steps SET (toast_tuple_target = 8160), ALTER COLUMN wire SET STORAGE EXTERNAL;
