answer: mode
api_base: http://127.0.0.1:45885/v1
model: scripted
name: mine
template: '{guidelines}

  Q: {prompt}

  A: {response}'
