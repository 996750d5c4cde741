# A writer whose work an editor checks, and a namer. The examples are model-written.
# Modelfile, beside this file, makes the model.
manager:
  model: &model ollama:smollm2-tools
  max_tokens: 150
  instructions: You lead a small copywriting team.
  # Requests that the router must leave to the manager.
  examples:
    - Name our new tea and write an advert for it
    - Write a launch post, then suggest titles for it
    - Book me a flight to Rome
    - How much did we sell last month?
    - Fix the bug in my program
    - Thanks, that is all

workers:
  writer:
    model: *model
    max_tokens: 200
    description: Writes a short text, such as an email, a post or a product description.
    instructions: You write plain, friendly copy of at most three sentences.
    reviewer: editor
    final: true
    examples:
      - Write a product description for a steel water bottle
      - Draft an email that thanks a customer for their order
      - Write a short post announcing our summer sale
      - Compose an apology for a late delivery
      - Write a welcome message for new subscribers
      - Draft a notice that the office is closed on Friday
      - Write an invitation to our open day
      - I need a paragraph about our company for the website

  namer:
    model: *model
    max_tokens: 100
    description: Suggests names or titles.
    instructions: You suggest exactly three names on one line, and say nothing else.
    final: true
    examples:
      - Suggest a name for my bakery
      - What should we call our new app?
      - Give me three names for a running club
      - Come up with a title for our newsletter
      - Brainstorm brand names for a soap
      - I need a catchy name for a podcast
      - Suggest titles for a book about gardening
      - Find a good name for our coffee blend

reviewers:
  editor:
    model: *model
    max_tokens: 120
    instructions: You edit copy. Approve it unless it is unclear or off the subject. Keep findings to one sentence.
