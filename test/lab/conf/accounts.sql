CREATE USER IF NOT EXISTS lab@'127.0.0.1' IDENTIFIED BY 'lab';
GRANT ALL ON *.* TO lab@'127.0.0.1';
-- Root has no password, so leave it only the Unix socket.
DELETE FROM mysql.global_priv WHERE User = 'root' AND Host <> 'localhost';
FLUSH PRIVILEGES;
