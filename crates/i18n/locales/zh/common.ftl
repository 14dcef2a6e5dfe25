common-pair = { $first }{ $second }
