# field     nullable  rules
order_id    N         integer
customer    N         varchar(40)
ordered_on  N         date(%Y-%m-%d)
quantity    N         integer; range(1,1000)
status      Y         qr/^(open|paid|shipped)$/
