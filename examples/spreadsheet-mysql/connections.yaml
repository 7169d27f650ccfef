connection: shop
url: "mysql://shop:{{ secret.shop }}@db.example.com/shop"
