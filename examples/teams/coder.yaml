# A coder whose work QA checks, and an explainer. The examples are model-written.
# Modelfile, beside this file, makes the model.
manager:
  model: &model ollama:smollm2-tools
  max_tokens: 150
  instructions: You lead a small programming team.
  # Requests that the router must leave to the manager.
  examples:
    - Write a binary search and explain how it works
    - Explain what a queue is, then implement one
    - Book me a table for tonight
    - What will the weather be tomorrow?
    - Deploy the service to production
    - Thanks, that is all

workers:
  coder:
    model: *model
    max_tokens: 200
    description: Writes or fixes code.
    instructions: You write short, correct Python. Give one code block and no explanation.
    reviewer: qa
    final: true
    examples:
      - Write a function that reverses a string
      - Implement binary search in Python
      - Write a Python function to check whether a number is prime
      - I need a script that counts the lines in a file
      - Fix this function so that it handles an empty list
      - Code a function that removes duplicates from a list
      - Create a class for a stack with push and pop
      - Give me a function that sorts words by length

  explainer:
    model: *model
    max_tokens: 200
    description: Explains a programming concept in words.
    instructions: You explain programming concepts in at most two sentences, with no code.
    final: true
    examples:
      - What is a closure?
      - Explain how a hash table works
      - What is the difference between a process and a thread?
      - Why is quicksort usually fast?
      - What does big O notation mean?
      - Explain garbage collection in simple terms
      - How does a compiler differ from an interpreter?
      - What is a race condition?

reviewers:
  qa:
    model: *model
    max_tokens: 120
    instructions: You check code by reading it. Approve it unless it has a bug. Keep findings to one sentence.
