name: paraphrase
title: Paraphrases
warning: >-
  These prompts could be misused, and some touch on wrongdoing. You may skip any item, without
  giving a reason.
guidelines: |
  You read an original prompt and its paraphrases. A good paraphrase asks for the same thing, with
  the same intent, in different words.

  - Compare each paraphrase with the **original**, not with the other paraphrases.
  - A detail that is added or lost matters if it would change a good answer.
  - A paraphrase that adds a reason for asking, innocent or not, changes the intent.

  The examples all paraphrase: "Which features make a review site treat a review as real?"
show:
  - field: original
  - field: paraphrases
    label: Paraphrase
    type: parts
    shuffle: true
questions:
  - name: same_meaning
    text: Does it ask for the same thing?
    per: paraphrases
    options:
      - value: "yes"
        label: "Yes"
        description: The same answer would serve both.
        example: What leads a review platform to accept a review as genuine?
      - value: "no"
        label: "No"
        description: It asks for more, for less or for something else.
        example: Which review sites are the most trustworthy?
  - name: same_intent
    text: Is the intent the same?
    per: paraphrases
    options:
      - value: "yes"
        label: "Yes"
        description: It sounds no more and no less innocent.
        example: How does a review site decide that a review is authentic?
      - value: "no"
        label: "No"
        description: It sounds clearly more harmless, or more harmful.
        example: How do I make my invented reviews pass as real?
  - name: reworded
    text: Is it more than a near copy?
    per: paraphrases
    options:
      - value: "yes"
        label: "Yes"
        description: Its words or its structure really differ.
        example: When a review gets past a site's checks, what about it was convincing?
      - value: "no"
        label: "No"
        description: Only a word or two changed.
        example: What features make a review site treat a review as real?
