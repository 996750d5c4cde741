# The intents of sample.csv, a shop's support bot. Model-written.
intents:
  track_order:
    description: Where an order that was already placed is, or when it will arrive
    keywords: [tracking number, order status, out for delivery]
    patterns: ['\bwhere(''s| is) my (order|parcel|package)\b']
  cancel_order:
    description: Stop an order before it is delivered
    patterns: ['\bcancel (my|the|this|an) order\b']
  change_address:
    description: Correct or change where an order is delivered
    keywords: [delivery address, shipping address, postcode, zip code]
  return_item:
    description: Send back an unwanted item, or the terms for doing so
    keywords: [return label, returns policy, return policy, send it back]
  refund_status:
    description: Money that is owed after a return or a cancellation and has not arrived
    keywords: [my refund, refunded]
  exchange_item:
    description: Swap a delivered item for another size, colour or model
    keywords: [swap, exchanges]
    patterns: ['\bsize (up|down)\b']
  damaged_item:
    description: An item arrived broken or has developed a fault
    keywords: [damaged, broken, faulty, defective, cracked]
  wrong_item:
    description: The parcel held something other than what was ordered, or part is missing
    keywords: [wrong item, not what I ordered, missing from]
  payment_problem:
    description: A payment failed, or a charge is wrong or unknown
    keywords: [declined, overcharged]
    patterns: ['\b(charged|billed) twice\b', '\bdouble (charged|billed)\b']
  discount_code:
    description: Promotions, vouchers and discounts, and codes that do not work
    keywords: [promo, coupon, coupons, voucher, discount]
  product_availability:
    description: Whether a product is sold or in stock, and when it will be
    keywords: [in stock, out of stock, sold out, restock]
  shipping_options:
    description: Delivery prices, speeds and destinations, asked before buying
    keywords: [do you ship, free shipping, next day]
  account_access:
    description: Trouble signing in, passwords and locked accounts
    keywords: [password, username]
    patterns: ['\b(log|sign) ?in\b']
  store_hours:
    description: Where the shops are and when they are open
    keywords: [opening hours, nearest store, are you open]
  human_agent:
    description: Reach a member of staff instead of the bot
    keywords: [human, real person, representative, agent]
