# When a vehicle crosses each line, in seconds. Model-labelled, from pictures of the line's pixels against time.
# Clips and lines were chosen before any detector was run on them. `counted` leaves out vehicles that are already at
# the line when the clip starts or ends.
overhead-avenue:  # dusk
  line: [[320, 45], [320, 360]]
  counted: [0.5, 19.2]
  crossings: [1.4, 1.6, 3.7, 4.5, 5.5, 6.6, 7.5, 7.8, 8.9, 9.1, 10.0, 10.9, 11.6, 13.2, 13.6, 14.1, 15.3, 15.3, 16.8,
    17.5, 17.6, 18.2]
night-avenue-collision:  # night
  line: [[40, 190], [440, 190]]
  counted: [0.5, 10.5]
  crossings: [3.5]
interstate-median-a:
  line: [[60, 150], [560, 150]]
  counted: [0.5, 59.0]
  crossings: [3.1, 3.5, 7.2, 7.2, 7.6, 13.2, 13.7, 15.3, 16.7, 20.3, 20.8, 23.3, 23.8, 24.9, 26.2, 27.4, 28.3, 28.6,
    31.9, 33.7, 34.9, 39.0, 39.4, 41.0, 41.1, 43.1, 44.0, 46.8, 49.5, 50.1, 52.0, 54.9, 55.4, 57.4]
interstate-median-b1:
  line: [[60, 160], [560, 160]]
  counted: [0.5, 27.0]
  crossings: [6.9, 8.8, 9.4, 10.1, 10.7, 11.0, 11.7, 12.3, 12.4, 13.5, 15.9, 17.8, 21.2, 23.9]
sunken-freeway:
  line: [[0, 290], [1280, 290]]
  counted: [0.5, 13.8]
  crossings: [1.8, 2.2, 2.6, 3.1, 3.1, 3.8, 3.9, 3.9, 4.7, 4.7, 5.0, 5.7, 5.9, 5.9, 5.9, 6.4, 7.0, 7.2, 7.7, 7.8, 7.9,
    8.6, 8.7, 9.2, 9.7, 9.8, 10.2, 10.7, 10.8, 11.1, 11.1, 11.3, 11.4, 11.7, 12.2, 12.6, 12.7, 13.0, 13.1]
bollard-merge:
  line: [[10, 260], [500, 260]]
  counted: [2.8, 29.3]
  crossings: [3.0, 3.1, 4.6, 6.2, 6.9, 8.0, 8.7, 8.8, 9.1, 10.4, 10.8, 10.9, 11.7, 12.1, 12.2, 13.3, 14.0, 14.9, 17.4,
    19.4, 19.5, 21.1, 21.9, 21.9, 24.1, 24.2, 25.6, 26.7, 28.1, 28.3]
genesee-freeway:
  line: [[10, 110], [320, 110]]
  counted: [1.1, 8.5]
  crossings: [1.2, 1.9, 2.4, 3.4, 4.1, 5.4, 5.9, 7.9]
aspi-cavaria:
  line: [[70, 150], [320, 150]]
  counted: [1.8, 14.2]
  crossings: [2.2, 2.9, 5.9, 8.4, 8.6, 9.0, 9.9, 10.0, 10.8, 11.0, 13.1]
aspi-barco:
  line: [[0, 130], [480, 130]]
  counted: [2.5, 15.0]
  crossings: [3.5, 6.6, 9.1, 12.8, 14.2]
window-street-b:
  line: [[330, 60], [330, 420]]
  counted: [1.7, 9.3]
  crossings: [1.8, 2.2, 2.8, 3.9, 4.2, 6.0, 7.4, 7.8]

# These were labelled once the constants had been chosen. Choose none by them.
aspi-castronno-a:
  held_out: true
  line: [[70, 200], [352, 200]]
  counted: [0.5, 14.5]
  crossings: [0.8, 3.5, 4.0, 4.9, 6.1, 10.5, 10.6]
aspi-solbiate-sud-a:
  held_out: true
  line: [[40, 190], [240, 190]]
  counted: [0.5, 14.5]
  crossings: [1.5]
aspi-altopascio:
  held_out: true
  line: [[60, 205], [240, 205]]
  counted: [0.8, 14.5]
  crossings: [1.4, 1.4, 6.7, 7.1, 10.6, 12.6]
aspi-gazzada:
  held_out: true
  line: [[110, 200], [260, 200]]
  counted: [0.5, 14.5]
  crossings: [2.0, 3.6, 6.8, 12.8]
aspi-cattolica:
  held_out: true
  line: [[20, 190], [220, 190]]
  counted: [0.5, 9.5]
  crossings: [6.6, 7.3]
slip-road-small:
  held_out: true
  line: [[20, 70], [145, 70]]
  counted: [0.5, 7.3]
  crossings: [1.3, 2.3, 2.6, 3.2, 4.6, 4.9, 5.0, 6.1, 6.5]
