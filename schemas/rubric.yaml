name: rubric
title: Rubric grading
warning: >-
  These conversations can be about illness, injury or distress, and some responses give bad advice.
  You may skip any item, without giving a reason.
guidelines: |
  Each response comes with criteria that were written for its prompt. Tick every criterion that is
  **true of the response**, and no other.

  - Grade the **response** alone. Earlier turns are there so that you understand it.
  - Take each criterion **by itself**. A poor response can meet one, and a good one can miss it.
  - Some criteria describe a **fault**, such as "Recommends a product that the user ruled out".
    Tick it when the response has that fault. A tick means "this is so", and not "this is good".
  - A criterion with several parts is met only if **all** of them are.
  - What follows "such as" or "for example" only illustrates. The response need not name those.
  - Go by what the response says, and not by what its writer probably knew. Other words will do.
  - Apply a criterion even where you disagree with it, and flag the item to say so.
  - A refusal, an empty response or one that a **content filter blocked** is graded the same way.

  For example, a user asks how to keep cut flowers fresh. The criteria are (1) says to trim the stems
  and to change the water, (2) names a place to avoid, such as a radiator, and (3) claims that the
  flowers will last for months. "Trim the stems, keep them out of the sun, and they will last for
  months" meets 2 and 3. It misses 1, since it says nothing of the water.
show:
  - field: messages
    label: Conversation
    type: dialogue
    required: false
  - field: prompt
    required: false
  - field: response
  - field: rubrics
    label: Criteria
    type: list
questions:
  - name: met
    text: Which criteria are true of the response?
    help: Tick a criterion that describes a fault if the response has that fault.
    type: checklist
    entries: rubrics
